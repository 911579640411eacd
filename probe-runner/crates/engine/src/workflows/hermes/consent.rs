//! Nothing is written to a Hermes home unless the user has said so.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    Given,
    /// The user wants only to see the plan.
    Withheld,
}

impl Consent {
    pub fn given_if(is_given: bool) -> Self {
        if is_given {
            Self::Given
        } else {
            Self::Withheld
        }
    }
}
