//! Of all that a failed program printed, one line is most likely to say why.

use std::sync::LazyLock;

use regex::Regex;

use crate::kind::Kind;
use crate::reason::Reason;
use crate::record::{Output, Record};
use crate::redact::{Redactor, find};
use crate::text::cut;

/// An error that is further from the end than this was probably survived.
const LINES_READ: usize = 20;
const LONGEST: usize = 300;

/// These name a cause, and so beat a later line that only says that something failed.
const CAUSES: &[&str] = &[
    "no space left",
    "quota exceeded",
    "permission denied",
    "no such file",
    "not found",
    "refused",
    "timed out",
    "out of memory",
    "read-only file system",
    "too many open files",
    "unreachable",
    "could not resolve",
    "error:",
    "exception:",
    "fatal",
    "panic",
];
const COMPLAINTS: &[&str] = &[
    "error",
    "exception",
    "fail",
    "cannot",
    "can't",
    "could not",
    "unable",
    "denied",
    "invalid",
    "killed",
    "错误",
    "失败",
    "异常",
];

static COLOURS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("the pattern is valid"));

impl Record {
    /// Gives the line of its output that best explains its failure, if its summary leaves that open.
    pub fn telling_line(&self) -> Option<String> {
        let is_programs_doing = matches!(
            self.reason,
            Reason::ExitCode
                | Reason::Signal
                | Reason::Deadline
                | Reason::Expectation
                | Reason::Interrupted
        );
        let ran_a_program = self
            .process
            .as_ref()
            .is_some_and(|process| process.exit_code.is_some() || process.signal.is_some());
        let is_a_request = self
            .attempts
            .iter()
            .any(|attempt| attempt.provider.is_some());
        if !is_programs_doing || !ran_a_program || is_a_request {
            return None;
        }
        in_output(&self.output)
    }

    /// Gives the summary, with the telling line after it.
    pub fn cause(&self) -> String {
        match self.telling_line() {
            Some(line) => format!("{}: {line}", self.summary),
            None => self.summary.clone(),
        }
    }

    /// Gives the record as it may be passed on. A job's output is only for whoever can read the store.
    pub fn for_sharing(&self) -> Self {
        let mut shared = self.clone();
        if self.kind == Kind::JOB {
            shared.output = Output {
                stderr: self.telling_line().unwrap_or_default(),
                truncated: !self.output.stdout.is_empty() || !self.output.stderr.is_empty(),
                ..Output::default()
            };
        }
        shared
    }
}

fn in_output(output: &Output) -> Option<String> {
    let mut lines = last_lines(&output.stderr);
    lines.extend(last_lines(&output.stdout));
    let with_any = |words: &[&str]| {
        lines.iter().find(|line| {
            let line = line.to_lowercase();
            words.iter().any(|word| line.contains(word))
        })
    };
    let line = with_any(CAUSES)
        .or_else(|| with_any(COMPLAINTS))
        .or(lines.first())?;
    // A probe's output was searched only for the secrets that we loaded, and this line may leave the machine.
    let mut redactor = Redactor::default();
    redactor.extend(find::in_output(line));
    Some(cut::chars_with_ellipsis(&redactor.line(line), LONGEST).into_owned())
}

/// The last comes first. A progress bar draws each of its lines over the one before.
fn last_lines(text: &str) -> Vec<String> {
    text.rsplit(['\n', '\r'])
        .map(|line| COLOURS.replace_all(line, "").trim().to_owned())
        .filter(|line| line.contains(char::is_alphanumeric))
        .take(LINES_READ)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_of(stdout: &str, stderr: &str) -> Option<String> {
        in_output(&Output {
            stdout: stdout.to_owned(),
            stderr: stderr.to_owned(),
            truncated: false,
        })
    }

    #[test]
    fn the_line_that_names_the_cause_is_chosen() {
        for (stdout, stderr, expected) in [
            (
                "",
                "tar: a: No space left on device\ntar: Error is not recoverable\nbackup failed\n",
                "tar: a: No space left on device",
            ),
            (
                "",
                "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'id'\n",
                "KeyError: 'id'",
            ),
            (
                "ERROR: disk is gone\ncleaning up\n",
                "warning: old option\n",
                "ERROR: disk is gone",
            ),
            (
                "copied 3 files\n",
                "\x1b[31mupload failed\x1b[0m\n----\n",
                "upload failed",
            ),
            ("10%\r20%\r30%", "", "30%"),
            ("抓取失败\n结束\n", "", "抓取失败"),
            (
                "",
                "error: bad key sk-aaaabbbbccccdddd1234\n",
                "error: bad key [redacted]",
            ),
        ] {
            assert_eq!(line_of(stdout, stderr).as_deref(), Some(expected));
        }
        assert_eq!(line_of("\n", ""), None);
    }
}
