//! A job's failure is laid at a provider's door only on evidence, since it is then told only as part of that incident.

use std::time::Duration;

use serde::Deserialize;

use crate::kind::Kind;
use crate::policy::guard::failure_text;
use crate::record::{Output, Record};
use crate::telling_line;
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
            let has_printed_id =
                self.output.stderr.contains(&call.id) || self.output.stdout.contains(&call.id);
            return call.kind == Kind::CALL && has_printed_id && self.is_just_after(call);
        }
        let Some(line) = telling_line::in_output(self.output) else {
            let is_own =
                self.own_guard.is_some() && call.details.provider.as_deref() == self.own_guard;
            return is_own && self.is_just_after(call);
        };
        line.contains(&failure_text(call.reason, ""))
            || (quotes_status_of(call, &line) && self.is_just_after(call))
    }

    fn is_just_after(&self, call: &Record) -> bool {
        time::between(call.ended_at(), self.ended) < DYING_TAKES
    }
}

/// The guard passes a provider's own error on, and SDKs then print its status.
fn quotes_status_of(call: &Record, line: &str) -> bool {
    let Some(Rejection { http_status }) = call.details.evidence_as() else {
        return false;
    };
    let status = http_status.to_string();
    let mut numbers = line.split(|letter: char| !letter.is_ascii_alphanumeric());
    http_status >= 400
        && line.to_lowercase().contains("error")
        && numbers.any(|number| number == status)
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
        call.details.provider = Some("ark".to_owned());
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
            (
                "Error code: 503, skipping\ncp: No space left on device",
                1000,
                false,
            ),
            ("", 1000, true),
            ("", 60_000, false),
        ] {
            let output = &Output {
                stderr: stderr.to_owned(),
                ..Output::default()
            };
            let job = FailedJob {
                output,
                own_guard: Some("ark"),
                ended,
            };
            assert_eq!(job.died_of(&call), expected, "{stderr}");
        }
    }
}
