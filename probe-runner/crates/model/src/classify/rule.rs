//! A rule gives a meaning to certain words under certain statuses.

use super::wording::Wording;
use crate::reason::Reason;

pub struct Rule {
    pub meaning: Meaning,
    pub under: Statuses,
    pub words: Words,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Is(Reason),
    /// Use is limited, which is a quota unless the limit is said to lift soon.
    Allowance,
    /// The model spent its whole output cap before it had an answer.
    OutputCapReached,
    /// The request is refused, and nothing that we know says why.
    BadRequest,
}

/// An error inside a 200, or in a log, may have no status.
pub enum Statuses {
    /// Even a server's own fault would not be described in these words.
    Any,
    /// The status is below 500, or there is none.
    NotServerErrors,
    ClientErrors,
    /// The status is 400, 413 or 422, or there is none.
    BadRequests,
    Only(u16),
    Missing,
}

pub type Phrases = &'static [&'static str];

pub enum Words {
    OneOf(Phrases),
    /// One of each is there, close together in one clause.
    Near(Phrases, Phrases),
    /// One of each is there, anywhere.
    Both(Phrases, Phrases),
}

impl Rule {
    pub fn holds(&self, wording: &Wording, status: Option<u16>) -> bool {
        self.under.admit(status) && self.words.are_in(wording)
    }
}

impl Statuses {
    fn admit(&self, status: Option<u16>) -> bool {
        match self {
            Self::Any => true,
            Self::NotServerErrors => matches!(status, None | Some(..500)),
            Self::ClientErrors => matches!(status, Some(..500)),
            Self::BadRequests => matches!(status, None | Some(400 | 413 | 422)),
            Self::Only(only) => status == Some(*only),
            Self::Missing => status.is_none(),
        }
    }
}

impl Words {
    fn are_in(&self, wording: &Wording) -> bool {
        match self {
            Self::OneOf(phrases) => wording.has(phrases),
            Self::Near(subjects, predicates) => wording.has_near(subjects, predicates),
            Self::Both(first, second) => wording.has(first) && wording.has(second),
        }
    }
}
