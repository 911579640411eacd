//! The one mapping from a provider's error to a reason, for live replies and for error texts found in logs.
//!
//! Providers report an empty account as 400, 401, 402, 403, 429 and 500, so the status is the weakest evidence. In
//! order, what counts is the provider's own code, a wait that it states, its words, and then the status.

mod rules;
mod wait;
mod wording;

use std::time::Duration;

use self::rules::Meaning;
use self::wording::Wording;
use crate::finding::Hint;
use crate::reason::Reason;

pub use self::wait::{LONGEST_STATED_WAIT, until};

/// A limit that lifts within this time is a rate limit, whatever the provider calls it.
const SHORT_WAIT: Duration = Duration::from_mins(15);
/// A limit that takes longer than this to lift is a spent allowance.
const LONG_WAIT: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Complaint<'a> {
    /// An HTTP status of 400 or more.
    pub status: Option<u16>,
    /// The provider's own number for the error.
    pub code: Option<i64>,
    pub text: &'a str,
    /// The wait that a header or a field asks for.
    pub wait: Option<Duration>,
    /// It is not in an API's shape, so it may come from something in front of the provider.
    pub is_unstructured: bool,
}

#[derive(Debug, PartialEq)]
pub struct Diagnosis {
    pub reason: Reason,
    pub wait: Option<Duration>,
    pub hint: Option<Hint>,
}

pub fn classify(complaint: &Complaint, now: jiff::Timestamp) -> Diagnosis {
    let wait = complaint
        .wait
        .or_else(|| wait::stated_in(complaint.text, now));
    let wording = Wording::of(complaint.text);
    let stated = by_own_code(complaint).or_else(|| rules::meaning(&wording, complaint.status));
    let meaning = stated.unwrap_or_else(|| by_status(complaint, &wording));
    let reason = match meaning {
        Meaning::Allowance if wait.is_some_and(|wait| wait <= SHORT_WAIT) => Reason::RateLimit,
        Meaning::Allowance => Reason::Quota,
        Meaning::Is(Reason::RateLimit) if wait > Some(LONG_WAIT) => Reason::Quota,
        Meaning::Is(reason) => reason,
        Meaning::OutputCapReached | Meaning::BadRequest => Reason::Config,
    };
    let hint = match meaning {
        Meaning::OutputCapReached => Some(Hint::OutputCapReached),
        Meaning::BadRequest | Meaning::Is(Reason::HttpStatus) => Some(Hint::UnexplainedRefusal),
        _ => None,
    };
    Diagnosis { reason, wait, hint }
}

/// The numbers of MiniMax and Zhipu, which both send under misleading types and statuses.
fn by_own_code(complaint: &Complaint) -> Option<Meaning> {
    // On the Messages wire, MiniMax puts its number at the end of the message.
    let trailing = || {
        complaint
            .text
            .trim_end()
            .strip_suffix(')')?
            .rsplit_once('(')?
            .1
            .parse()
            .ok()
    };
    let reason = match (
        complaint
            .code
            .or_else(|| trailing().filter(|_| complaint.status < Some(500)))?,
        complaint.status,
    ) {
        (1008 | 1113 | 1309, _) | (1304 | 1308 | 1310 | 2056, None | Some(400..500)) => {
            Reason::Quota
        }
        (_, Some(500..)) => return None,
        (1302 | 1303 | 1041 | 2045, _) | (1002, None) => Reason::RateLimit,
        (1026 | 1027 | 1301, _) => Reason::Refused,
        (1039 | 1261, _) => Reason::TooLarge,
        (1004 | 2049, _) => Reason::Auth,
        (1001, None) => Reason::Deadline,
        _ => return None,
    };
    Some(Meaning::Is(reason))
}

fn by_status(complaint: &Complaint, wording: &Wording) -> Meaning {
    const MINIMAX_INVALID_PARAMETERS: i64 = 2013;
    Meaning::Is(match complaint.status {
        None if complaint.code == Some(MINIMAX_INVALID_PARAMETERS) => return Meaning::BadRequest,
        Some(400 | 422) => return Meaning::BadRequest,
        Some(402) => return Meaning::Allowance,
        // This comes from something in front of the provider, not from a check of the key.
        Some(403) if complaint.is_unstructured || wording.is_empty() => Reason::HttpStatus,
        Some(401 | 403) => Reason::Auth,
        Some(404 | 405 | 407 | 410 | 415) => Reason::Config,
        Some(408) => Reason::Deadline,
        Some(413) => Reason::TooLarge,
        Some(429) => Reason::RateLimit,
        Some(503 | 529) => Reason::Overloaded,
        Some(400..500) => Reason::HttpStatus,
        _ => Reason::ServerError,
    })
}

#[cfg(test)]
mod tests;
