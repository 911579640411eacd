//! A diagnosis weighs a complaint's code, words, status and wait.

use std::time::Duration;

use super::complaint::Complaint;
use super::rule::Meaning;
use super::wording::Wording;
use super::{rules, wait};
use crate::finding::Hint;
use crate::policy::guard;
use crate::reason::Reason;

/// A limit that lifts within this time is a rate limit, whatever the provider calls it.
const SHORT_WAIT: Duration = Duration::from_mins(15);
/// A limit that takes longer than this to lift is a spent allowance.
const LONG_WAIT: Duration = Duration::from_hours(1);

#[derive(Debug, PartialEq)]
pub struct Diagnosis {
    pub reason: Reason,
    pub wait: Option<Duration>,
    pub hint: Option<Hint>,
}

pub fn classify(complaint: &Complaint, now: jiff::Timestamp) -> Diagnosis {
    // Our own guard has judged already, and its other words are about what it saw.
    if let Some(reason) = guard::reason_in(complaint.text) {
        return Diagnosis {
            reason,
            wait: None,
            hint: None,
        };
    }
    let wait = complaint
        .wait
        .or_else(|| wait::stated_in(complaint.text, now));
    let wording = Wording::of(complaint.text);
    let meaning = complaint
        .meaning_of_code()
        .or_else(|| rules::meaning(&wording, complaint.status))
        .unwrap_or_else(|| complaint.meaning_of_status(&wording));
    Diagnosis {
        reason: reason_for(meaning, wait),
        wait,
        hint: hint_for(meaning),
    }
}

fn reason_for(meaning: Meaning, wait: Option<Duration>) -> Reason {
    let lifts_soon = wait.is_some_and(|wait| wait <= SHORT_WAIT);
    let lifts_late = wait.is_some_and(|wait| wait > LONG_WAIT);
    match meaning {
        Meaning::Allowance if lifts_soon => Reason::RateLimit,
        Meaning::Allowance => Reason::Quota,
        Meaning::Is(Reason::RateLimit) if lifts_late => Reason::Quota,
        Meaning::Is(reason) => reason,
        Meaning::OutputCapReached | Meaning::BadRequest => Reason::Config,
    }
}

fn hint_for(meaning: Meaning) -> Option<Hint> {
    match meaning {
        Meaning::OutputCapReached => Some(Hint::OutputCapReached),
        Meaning::BadRequest | Meaning::Is(Reason::HttpStatus) => Some(Hint::UnexplainedRefusal),
        Meaning::Allowance | Meaning::Is(_) => None,
    }
}
