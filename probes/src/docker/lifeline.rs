//! The sentry's stdin is its lifeline. The first line is the command's input, and anything after it, or its end, tells
//! the sentry to stop.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use model::reason::Reason;
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::Signal;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::container::Input;
use super::spec::TimeLimits;

/// The sentry gets this long to report after it is told to stop.
const TIME_TO_REPORT: Duration = Duration::from_millis(400);
/// A second exec needs this long to sweep up after a sentry that did not report.
const TIME_TO_SWEEP: Duration = Duration::from_millis(300);

/// The warden's TERM is the usual cue to clean up. If KILL follows too soon for that, this gives an earlier time.
pub fn early_stop(time_limits: TimeLimits, started: Instant) -> Option<Instant> {
    let shortfall = (TIME_TO_REPORT + TIME_TO_SWEEP).saturating_sub(time_limits.kill_after);
    let lead = shortfall.min(time_limits.timeout / 2);
    if lead.is_zero() {
        return None;
    }
    Some(started + time_limits.timeout - lead)
}

pub struct Lifeline {
    input: Input,
    has_sent_first_line: bool,
    stop_reason: Option<Reason>,
}

impl Lifeline {
    pub fn new(input: Input) -> Self {
        Self {
            input,
            has_sent_first_line: false,
            stop_reason: None,
        }
    }

    /// Says why the sentry was told to stop, if it was.
    pub fn stop_reason(&self) -> Option<Reason> {
        self.stop_reason
    }

    /// Sends the input, and waits for a cue to stop. It returns once the sentry has had its time to report.
    pub async fn hold(&mut self, stdin: &[u8], early_stop: Option<Instant>, term: &mut Signal) {
        let reason = tokio::select! {
            reason = cue_to_stop(early_stop, term) => reason,
            never = self.send_and_stay_open(stdin) => match never {},
        };
        self.stop_reason = Some(reason);
        let report_by = Instant::now() + TIME_TO_REPORT;
        let _ = timeout_at(report_by, self.tell_to_stop()).await;
        sleep_until(report_by).await;
    }

    async fn send_and_stay_open(&mut self, stdin: &[u8]) -> Infallible {
        let sent = self.input.write_all(&escaped_line(stdin)).await;
        self.has_sent_first_line = sent.is_ok();
        pending().await
    }

    /// Errors are ignored, since a sentry that cannot be reached is swept up afterwards.
    async fn tell_to_stop(&mut self) {
        // Some proxies lose the end of input, so a line goes too. Nothing may complete a half-sent first line.
        if self.has_sent_first_line {
            let _ = self.input.write_all(b"\n").await;
        }
        let _ = self.input.shutdown().await;
    }
}

async fn cue_to_stop(early_stop: Option<Instant>, term: &mut Signal) -> Reason {
    let Some(time) = early_stop else {
        term.recv().await;
        return Reason::Interrupted;
    };
    match timeout_at(time, term.recv()).await {
        Ok(_) => Reason::Interrupted,
        Err(_) => Reason::Deadline,
    }
}

/// Makes one line that the shell's `printf %b` turns back into `bytes`.
fn escaped_line(bytes: &[u8]) -> Vec<u8> {
    let mut line = Vec::with_capacity(bytes.len() + 1);
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'\\' => line.push(byte),
            _ => line.extend(format!("\\0{byte:03o}").bytes()),
        }
    }
    line.push(b'\n');
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_up_starts_early_only_when_kill_would_come_too_soon() {
        let started = Instant::now();
        for (timeout_ms, kill_after_ms, stop_ms) in [
            (10_000, 2000, None),
            (10_000, 700, None),
            (10_000, 500, Some(9800)),
            (10_000, 0, Some(9300)),
            (1000, 0, Some(500)),
        ] {
            let time_limits = TimeLimits {
                timeout: Duration::from_millis(timeout_ms),
                kill_after: Duration::from_millis(kill_after_ms),
            };
            let expected = stop_ms.map(|ms| started + Duration::from_millis(ms));
            assert_eq!(
                early_stop(time_limits, started),
                expected,
                "{timeout_ms}, {kill_after_ms}"
            );
        }
    }
}
