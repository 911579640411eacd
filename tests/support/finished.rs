//! A test makes its assertions about a command that has ended in one chain.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::json::parse_lines;

/// A run may take this long beyond `timeout + kill_after`.
pub const CLEANUP_SLACK: Duration = Duration::from_millis(250);
/// This adds the 2 s that recording may take.
pub const PROMISED_SLACK: Duration = CLEANUP_SLACK.saturating_add(Duration::from_secs(2));

pub struct Finished {
    /// A failure shows this, so that it says which command it is about.
    pub(super) command: String,
    /// A negative code means death by that signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub raw_stdout: Vec<u8>,
    pub took: Duration,
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        self
    }

    /// The text may be on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.printed(text), "no {text:?} in {self:?}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.printed(text), "{text:?} in {self:?}");
        self
    }

    #[track_caller]
    pub fn says_nothing(self) -> Self {
        assert!(self.stdout.is_empty(), "{self:?}");
        assert!(self.stderr.is_empty(), "{self:?}");
        self
    }

    /// Checks the promised bound for a run whose timeout and kill delay add up to `milliseconds`.
    #[track_caller]
    pub fn bounded_by(self, milliseconds: u64) -> Self {
        let bound = Duration::from_millis(milliseconds) + PROMISED_SLACK;
        assert!(self.took <= bound, "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        parse_lines(&self.stdout)
    }

    fn printed(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl fmt::Debug for Finished {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "{}", self.command)?;
        writeln!(formatter, "exit {} after {:?}", self.code, self.took)?;
        writeln!(formatter, "--- stdout\n{:.6000}", self.stdout)?;
        write!(formatter, "--- stderr\n{:.6000}", self.stderr)
    }
}
