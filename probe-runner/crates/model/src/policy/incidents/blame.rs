//! A job's failure is laid at a provider's door only on evidence, since it is then told only as part of that incident.

use std::time::Duration;

use serde::Deserialize;

use crate::kind::Kind;
use crate::policy::guard::failure_text;
use crate::record::{Output, Record};
use crate::time::{self, Millis};

/// A job that dies of an error does so this soon after it.
const DYING_TAKES: Duration = Duration::from_secs(30);

/// This is what is known of a job that has just failed.
pub struct FailedJob<'a> {
    pub output: &'a Output,
    /// This is the provider of a guard that served this job alone.
    pub own_guard: Option<&'a str>,
    pub ended: Millis,
}

#[derive(Deserialize)]
struct Rejection {
    http_status: u16,
}

impl FailedJob<'_> {
    /// Says whether it died of a run that failed while it lasted.
    pub fn died_of(&self, call: &Record) -> bool {
        if call.kind != Kind::GUARD {
            return call.kind == Kind::CALL && self.has_printed(&call.id);
        }
        let is_own = self.own_guard.is_some() && call.details.provider.as_deref() == self.own_guard;
        is_own
            || self.has_printed(&failure_text(call.reason, &call.summary))
            || self.has_quoted_status_of(call)
    }

    /// The guard passes a provider's own error on, and SDKs then print its status.
    fn has_quoted_status_of(&self, call: &Record) -> bool {
        let Some(Rejection { http_status }) = call.details.evidence_as() else {
            return false;
        };
        let quotes = ["Error code: ", "HTTP Error ", "HTTP ", "error: ", "Error: "]
            .map(|words| format!("{words}{http_status}"));
        let is_recent = time::between(call.ended_at(), self.ended) < DYING_TAKES;
        is_recent && http_status >= 400 && quotes.iter().any(|quote| self.has_printed(quote))
    }

    fn has_printed(&self, text: &str) -> bool {
        self.output.stderr.contains(text) || self.output.stdout.contains(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reason::Reason;

    #[test]
    fn a_job_died_of_a_guard_call_only_if_its_output_shows_that() {
        let mut call = Record::begin("id".to_owned(), "guard:ark", Kind::GUARD, 0);
        call.set_reason(Reason::Overloaded);
        call.summary = "HTTP 503".to_owned();
        call.details.add_evidence("http_status", 503);
        for (stderr, ended, expected) in [
            (
                "openai.InternalServerError: Error code: 503 - {}",
                1000,
                true,
            ),
            (
                "openai.InternalServerError: Error code: 503 - {}",
                60_000,
                false,
            ),
            ("probe-runner guard: overloaded: HTTP 503", 60_000, true),
            ("copied 503 files; No space left on device", 1000, false),
        ] {
            let output = &Output {
                stderr: stderr.to_owned(),
                ..Output::default()
            };
            let job = FailedJob {
                output,
                own_guard: None,
                ended,
            };
            assert_eq!(job.died_of(&call), expected, "{stderr}");
        }
    }
}
