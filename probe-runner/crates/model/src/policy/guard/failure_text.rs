//! The guard's own failure names its reason first, so that it can be read back from a client's log.

use crate::reason::Reason;

const LABEL: &str = "probe-runner guard: ";

pub fn failure_text(reason: Reason, summary: &str) -> String {
    format!("{LABEL}{reason}: {summary}")
}

/// A client quotes the message among words of its own.
pub fn reason_in(text: &str) -> Option<Reason> {
    let (_, rest) = text.split_once(LABEL)?;
    let mut words = rest.split(|letter: char| !letter.is_ascii_lowercase() && letter != '-');
    let reason: Reason = words.next()?.parse().ok()?;
    (!reason.succeeded()).then_some(reason)
}
