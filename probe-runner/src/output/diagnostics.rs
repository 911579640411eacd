//! Warnings always go to stderr, and with `-v` so does a log of each attempt.

use engine::events::{Event, Observer};
use model::record::Attempt;
use model::text::human;

use super::terminal::say;

pub struct Diagnostics;

pub fn start_logging() {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
}

impl Observer for Diagnostics {
    fn observe(&self, event: Event) {
        match event {
            Event::Warning(warning) => say(format_args!("warning: {warning}")),
            Event::AttemptEnded { run, attempt } => log_attempt(&run.probe, attempt),
            Event::Retrying { run, wait } => {
                tracing::info!(probe = run.probe, "retrying in {}", human::duration(wait));
            }
            _ => {}
        }
    }
}

fn log_attempt(probe: &str, attempt: &Attempt) {
    tracing::info!(
        probe,
        attempt = attempt.attempt,
        role = ?attempt.role,
        provider = attempt.provider,
        model = attempt.model,
        request_id = attempt.provider_request_id,
        timeout_ms = attempt.timeout_ms,
        duration_ms = attempt.duration_ms,
        reason = %attempt.reason,
        "attempt ended"
    );
}
