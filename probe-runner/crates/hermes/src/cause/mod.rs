//! The error text of a failed run gives a reason, and says whose fault it was.

#[cfg(test)]
mod tests;

use jiff::Timestamp;
use model::classify::{Complaint, classify};
use model::finding::Finding;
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
    /// The job did its work, and only the chat did not get the result.
    Delivery,
}

pub struct RunFailure {
    pub finding: Finding,
    pub blame: Blame,
}

impl RunFailure {
    pub fn of(cause: ErrorCause, summary: impl Into<String>) -> Self {
        Self {
            finding: Finding::new(cause.reason, summary),
            blame: cause.blame,
        }
    }

    pub fn local(reason: Reason, summary: impl Into<String>) -> Self {
        Self::of(local(reason), summary)
    }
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
    ("Interrupted by shutdown", local(Reason::Zombie)),
    ("[blocked_config]", local(Reason::Config)),
    ("Gateway shutdown", local(Reason::Zombie)),
    ("Skipped to prevent unintended spend", local(Reason::Config)),
    ("Cron job '", local(Reason::Config)),
    ("No usable credentials", local(Reason::Config)),
    ("Unknown provider", local(Reason::Config)),
    ("Dispatch claim rejected", local(Reason::ExitCode)),
    ("Executor dispatch failed", local(Reason::ExitCode)),
    ("Agent completed but produced empty response", provider(Reason::Empty)),
];

/// Hermes raises these when a call to the provider has failed.
const CALL_FAILURES: [(&str, Reason); 8] = [
    ("Request timed out", Reason::Deadline),
    ("Non-streaming API call timed out", Reason::Deadline),
    ("Provider has been unresponsive", Reason::Deadline),
    ("Connection error", Reason::Connect),
    ("Invalid API response", Reason::Protocol),
    // The rest are Python's words for a body that was cut, or is not the wire's.
    ("Unterminated string starting at", Reason::Cut),
    ("Expecting ", Reason::Protocol),
    ("vars() argument must have", Reason::Protocol),
];
/// These show a connection to the provider that failed, wherever in the message they are.
const BROKEN_CONNECTIONS: [(&str, Reason); 7] = [
    ("broken pipe", Reason::Cut),
    ("connection reset", Reason::Cut),
    ("peer closed connection", Reason::Cut),
    ("server disconnected", Reason::Cut),
    ("incomplete chunked read", Reason::Cut),
    ("reach the model provider", Reason::Connect),
    ("reach the provider", Reason::Connect),
];
/// An answer that starts with one of these is Hermes's report of a failed call.
const FAILED_CALL_ANSWERS: [&str; 4] = [
    "API call failed after",
    "Invalid API response after",
    "Billing or credits exhausted",
    "I apologize, but I encountered repeated errors",
];
const FAILURE_ANSWERS: [&str; 5] = [
    "[CRON_FAILURE]",
    "I apologize, but I encountered an error",
    "I reached the iteration limit",
    "I reached the maximum iterations",
    "⚠️ No reply",
];

/// A run whose last activity has one of these words was waiting for the model.
const WAITING_FOR_MODEL: [&str; 4] = ["API response", "starting API call", "stream", "provider"];

pub fn of_error(error: &str, mode: JobMode) -> ErrorCause {
    let error = ErrorText::parse(error);
    if let Some(cause) = of_watchdog(error.message).or_else(|| of_own_message(error.message)) {
        return cause;
    }
    // Every error of a provider is raised as an exception. Bare prose is the job's own report of its failure.
    if mode == JobMode::Script || error.exception.is_none() {
        return local(Reason::ExitCode);
    }
    of_reply(&error)
}

/// Gives `None` unless the answer of a completed run is really an error.
pub fn of_answer(answer: &str) -> Option<ErrorCause> {
    let answer = answer.trim_start();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| answer.starts_with(start));
    let error = ErrorText::parse(answer);
    let is_bare_status = answer.starts_with("HTTP ")
        && error.http_status().is_some_and(|status| status >= 400)
        && answer.get(8..9) == Some(":")
        && answer.trim_end().lines().count() == 1;
    if starts_with_any(&FAILED_CALL_ANSWERS) || is_bare_status {
        let message = answer
            .split_once("retries: ")
            .filter(|_| answer.starts_with("API"))
            .map_or(answer, |(_, error)| error);
        return Some(of_reply(&ErrorText {
            exception: None,
            message,
        }));
    }
    starts_with_any(&FAILURE_ANSWERS).then_some(local(Reason::ExitCode))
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

fn of_failed_call(message: &str) -> Option<Reason> {
    let lower_case = message.to_lowercase();
    let by_start = CALL_FAILURES
        .iter()
        .find(|(start, _)| message.starts_with(start));
    let by_part = || {
        BROKEN_CONNECTIONS
            .iter()
            .find(|(part, _)| lower_case.contains(part))
    };
    by_start.or_else(by_part).map(|(_, reason)| *reason)
}

/// Anything else may quote the provider, so it goes through the classifier that live replies use.
fn of_reply(error: &ErrorText) -> ErrorCause {
    let status = error.http_status();
    if status.is_none() && error.is_pythons_own() {
        return local(Reason::ExitCode);
    }
    if status.is_none()
        && let Some(reason) = of_failed_call(error.message)
    {
        return provider(reason);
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
