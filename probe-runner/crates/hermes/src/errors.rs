//! From the error text of a failed run to a reason, and to whose fault it was.

use model::classify::{Complaint, classify};
use model::reason::Reason;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    pub reason: Reason,
    pub is_provider: bool,
}

/// Hermes's own messages, by how they start: the rest holds job names and script output, which could say anything.
#[rustfmt::skip]
const OWN_MESSAGES: &[(&str, Reason, bool)] = &[
    ("Script timed out", Reason::Deadline, false),
    ("Script exited", Reason::ExitCode, false),
    ("Script ", Reason::Config, false),
    ("Blocked: script", Reason::Config, false),
    ("no_agent=True", Reason::Config, false),
    ("Scheduler restarted", Reason::Zombie, false),
    ("Interrupted by gateway", Reason::Zombie, false),
    ("Gateway shutdown", Reason::Zombie, false),
    ("Skipped to prevent unintended spend", Reason::Config, false),
    ("Cron job '", Reason::Config, false),
    ("No usable credentials", Reason::Config, false),
    ("Unknown provider", Reason::Config, false),
    ("Dispatch claim rejected", Reason::ExitCode, false),
    ("Executor dispatch failed", Reason::ExitCode, false),
    ("Agent completed but produced empty response", Reason::Empty, true),
    ("Request timed out", Reason::Deadline, true),
    ("Non-streaming API call timed out", Reason::Deadline, true),
    ("Provider has been unresponsive", Reason::Deadline, true),
    ("Connection error", Reason::Connect, true),
];

pub fn cause(error: &str, is_script_job: bool) -> Cause {
    let is_exception = |name: &str| {
        !name.contains(' ') && (name.ends_with("Error") || name.ends_with("Exception"))
    };
    let message = error
        .split_once(": ")
        .filter(|(name, _)| is_exception(name))
        .map_or(error, |(_, message)| message)
        .trim_start();
    // Python's own exceptions, such as an OSError about a disk quota, are not the provider speaking.
    let is_local = error.split_once(": ").is_some_and(|(name, _)| {
        is_exception(name)
            && name != "RuntimeError"
            && !name.contains("API")
            && !name.contains("RateLimit")
    });
    let (reason, is_provider) = if let Some((_, activity)) = message
        .rsplit_once("last activity: ")
        .filter(|_| message.starts_with("Cron job '"))
    {
        let waited_for_model = ["API response", "starting API call", "stream", "provider"]
            .iter()
            .any(|word| activity.contains(word))
            && !activity.contains("tool");
        if waited_for_model {
            (Reason::Deadline, true)
        } else {
            (Reason::Stuck, false)
        }
    } else if let Some((_, reason, is_provider)) = OWN_MESSAGES
        .iter()
        .find(|(start, ..)| message.starts_with(start))
    {
        (*reason, *is_provider)
    } else {
        let status = ["HTTP ", "Error code: "]
            .iter()
            .find_map(|before| message.split_once(before)?.1.get(..3)?.parse().ok());
        match classify(
            &Complaint {
                status,
                text: message,
                ..Complaint::default()
            },
            jiff::Timestamp::now(),
        )
        .reason
        {
            _ if is_script_job || (status.is_none() && is_local) => (Reason::ExitCode, false),
            // With no status, this is only the classifier's last resort.
            Reason::ServerError if status.is_none() => (Reason::ExitCode, false),
            reason => (reason, true),
        }
    };
    Cause {
        reason,
        is_provider,
    }
}

#[cfg(test)]
mod tests {
    use Reason::*;

    use super::*;

    #[test]
    fn hermes_errors_have_their_reasons() {
        let idle = "TimeoutError: Cron job 'quota 429' idle for 23s (limit 20s) — last activity: ";
        for (error, reason, is_provider) in [
            (
                format!("{idle}waiting for non-streaming API response").as_str(),
                Deadline,
                true,
            ),
            (&format!("{idle}initializing"), Stuck, false),
            (&format!("{idle}executing tool: stream_logs"), Stuck, false),
            ("RuntimeError: Request timed out.", Deadline, true),
            ("RuntimeError: Connection error.", Connect, true),
            ("RuntimeError: HTTP 429: slow down", RateLimit, true),
            ("RuntimeError: HTTP 401: Insufficient balance", Quota, true),
            ("RuntimeError: HTTP 500: oops", ServerError, true),
            (
                "RuntimeError: Context length exceeded (144 tokens). Cannot compress further.",
                TooLarge,
                true,
            ),
            (
                "Agent completed but produced empty response (model error, timeout, or misconfiguration)",
                Empty,
                true,
            ),
            (
                "Script exited with code 3\nstderr:\nHTTP 429: rate limit, last activity: API response",
                ExitCode,
                false,
            ),
            ("Script timed out after 3s: /x.py", Deadline, false),
            (
                "RuntimeError: Cron job 'a' has no model configured",
                Config,
                false,
            ),
            ("OSError: [Errno 122] Disk quota exceeded", ExitCode, false),
            (
                "RuntimeError: No usable credentials found for provider 'deepseek'",
                Config,
                false,
            ),
        ] {
            assert_eq!(
                cause(error, false),
                Cause {
                    reason,
                    is_provider
                },
                "{error}"
            );
        }
    }
}
