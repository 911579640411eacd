//! The error text of a failed run gives a reason, and says whose fault it was.

#[cfg(test)]
mod tests;

use jiff::Timestamp;
use model::classify::{Complaint, classify};
use model::reason::Reason;

use crate::cron::job::JobMode;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorCause {
    pub reason: Reason,
    pub blame: Blame,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    Provider,
    /// The fault lies with Hermes, the job or the machine.
    Local,
}

const fn provider(reason: Reason) -> ErrorCause {
    ErrorCause {
        reason,
        blame: Blame::Provider,
    }
}

const fn local(reason: Reason) -> ErrorCause {
    ErrorCause {
        reason,
        blame: Blame::Local,
    }
}

/// Hermes's own messages are known by how they start. The rest of one holds job names and script
/// output, which could say anything. The first match wins.
#[rustfmt::skip]
const OWN_MESSAGES: &[(&str, ErrorCause)] = &[
    ("Script timed out", local(Reason::Deadline)),
    ("Script exited", local(Reason::ExitCode)),
    ("Script ", local(Reason::Config)),
    ("Blocked: script", local(Reason::Config)),
    ("no_agent=True", local(Reason::Config)),
    ("Scheduler restarted", local(Reason::Zombie)),
    ("Interrupted by gateway", local(Reason::Zombie)),
    ("Gateway shutdown", local(Reason::Zombie)),
    ("Skipped to prevent unintended spend", local(Reason::Config)),
    ("Cron job '", local(Reason::Config)),
    ("No usable credentials", local(Reason::Config)),
    ("Unknown provider", local(Reason::Config)),
    ("Dispatch claim rejected", local(Reason::ExitCode)),
    ("Executor dispatch failed", local(Reason::ExitCode)),
    ("Agent completed but produced empty response", provider(Reason::Empty)),
    ("Request timed out", provider(Reason::Deadline)),
    ("Non-streaming API call timed out", provider(Reason::Deadline)),
    ("Provider has been unresponsive", provider(Reason::Deadline)),
    ("Connection error", provider(Reason::Connect)),
];

/// A run whose last activity has one of these words was waiting for the model.
const WAITING_FOR_MODEL: [&str; 4] = ["API response", "starting API call", "stream", "provider"];

pub fn of_error(error: &str, mode: JobMode) -> ErrorCause {
    let error = ErrorText::parse(error);
    if let Some(cause) = of_watchdog(error.message).or_else(|| of_own_message(error.message)) {
        return cause;
    }
    match mode {
        JobMode::Script => local(Reason::ExitCode),
        JobMode::Agent => of_reply(&error),
    }
}

/// Python puts the name of an exception before its message.
struct ErrorText<'a> {
    exception: Option<&'a str>,
    message: &'a str,
}

impl<'a> ErrorText<'a> {
    fn parse(error: &'a str) -> Self {
        match error.split_once(": ") {
            Some((name, message)) if is_exception(name) => Self {
                exception: Some(name),
                message: message.trim_start(),
            },
            _ => Self {
                exception: None,
                message: error.trim_start(),
            },
        }
    }

    /// Python's own exceptions, such as an `OSError` about a disk quota, are not the provider
    /// speaking.
    fn is_pythons_own(&self) -> bool {
        self.exception.is_some_and(|name| {
            name != "RuntimeError" && !name.contains("API") && !name.contains("RateLimit")
        })
    }

    fn http_status(&self) -> Option<u16> {
        self.status_after("HTTP ")
            .or_else(|| self.status_after("Error code: "))
    }

    fn status_after(&self, label: &str) -> Option<u16> {
        let (_, rest) = self.message.split_once(label)?;
        rest.get(..3)?.parse().ok()
    }
}

fn is_exception(name: &str) -> bool {
    !name.contains(' ') && (name.ends_with("Error") || name.ends_with("Exception"))
}

/// The watchdog's message ends with what the run was last doing.
fn of_watchdog(message: &str) -> Option<ErrorCause> {
    let (_, activity) = message
        .strip_prefix("Cron job '")?
        .rsplit_once("last activity: ")?;
    let names_the_model = WAITING_FOR_MODEL.iter().any(|word| activity.contains(word));
    if names_the_model && !activity.contains("tool") {
        Some(provider(Reason::Deadline))
    } else {
        Some(local(Reason::Stuck))
    }
}

fn of_own_message(message: &str) -> Option<ErrorCause> {
    OWN_MESSAGES
        .iter()
        .find(|(start, _)| message.starts_with(start))
        .map(|(_, cause)| *cause)
}

/// Anything else may quote the provider, so it goes through the classifier that live replies use.
fn of_reply(error: &ErrorText) -> ErrorCause {
    let status = error.http_status();
    if status.is_none() && error.is_pythons_own() {
        return local(Reason::ExitCode);
    }
    let complaint = Complaint {
        status,
        text: error.message,
        ..Complaint::default()
    };
    match classify(&complaint, Timestamp::now()).reason {
        // With no status, this is only the classifier's last resort.
        Reason::ServerError if status.is_none() => local(Reason::ExitCode),
        reason => provider(reason),
    }
}
