//! Probes and jobs share one set of names.

const LONGEST: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} cannot be a name: use up to {LONGEST} bytes, with no `/`, control character or leading `-`"
)]
pub struct NameError(String);

/// A name must fit on one line and not look like an option, and `/` is kept for the breakers of providers.
pub fn check_name(name: &str) -> Result<(), NameError> {
    let fits = !name.trim().is_empty()
        && name.len() <= LONGEST
        && !name.starts_with('-')
        && !name.contains(|letter: char| letter == '/' || letter.is_control());
    if fits {
        Ok(())
    } else {
        Err(NameError(name.to_owned()))
    }
}
