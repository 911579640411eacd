//! Of all that a failed program printed, one line is most likely to say why.

use crate::kind::Kind;
use crate::reason::Reason;
use crate::record::{Output, Record};
use crate::redact::{Redactor, find};
use crate::text::cut;
use crate::text::escape::without_colours;

/// An error that is further from the end than this was probably survived.
const LINES_READ: usize = 20;
const LONGEST: usize = 300;

/// These name a cause, and so beat a later line that only says that something failed.
const NAMED_CAUSES: &[&str] = &[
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
];
const ERROR_LABELS: &[&str] = &["error:", "exception:", "fatal", "panic"];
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
/// A line of a log gives its level within this many words, after the time.
const WORDS_TO_LEVEL: usize = 4;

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
        let last_of_stdout = || {
            lines_from_last(&self.output.stdout)
                .first()
                .map(|line| shareable(line))
        };
        match in_output(&self.output) {
            // A probe's stdout is its report, but a job's may be its data.
            None if self.kind != Kind::JOB && !self.output.truncated => last_of_stdout(),
            line => line,
        }
    }

    /// Gives the words of its telling line that name a well-known cause.
    pub fn named_cause(&self) -> Option<&'static str> {
        let line = self.telling_line()?.to_lowercase();
        NAMED_CAUSES
            .iter()
            .copied()
            .find(|cause| line.contains(cause))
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

pub(crate) fn in_output(output: &Output) -> Option<String> {
    let stderr = lines_from_last(&output.stderr);
    let stdout = lines_from_last(&output.stdout);
    let line = match complaint_in(&stderr).or_else(|| logged_error_in(&stdout)) {
        Some(line) => line,
        None if !stderr.is_empty() => &stderr[0],
        // A long stdout may be the job's data, which must not go to a chat.
        None if output.truncated => with_any(stdout.get(..1)?, NAMED_CAUSES)?,
        None => complaint_in(&stdout)?,
    };
    Some(shareable(line))
}

fn shareable(line: &str) -> String {
    // This line may leave the machine, and an old record was searched only for the secrets that we loaded.
    let mut redactor = Redactor::default();
    redactor.extend(find::in_output(line));
    cut::chars_with_ellipsis(&redactor.line(line), LONGEST).into_owned()
}

fn complaint_in(lines: &[String]) -> Option<&String> {
    let last = &lines[..lines.len().min(LINES_READ)];
    let ranks = [NAMED_CAUSES, ERROR_LABELS, COMPLAINTS];
    let near_the_end = ranks.into_iter().find_map(|words| with_any(last, words));
    near_the_end.or_else(|| with_any(lines, NAMED_CAUSES))
}

fn logged_error_in(lines: &[String]) -> Option<&String> {
    let is_level = |word: &str| {
        matches!(
            word.trim_matches(['[', ']', ':']),
            "ERROR" | "FATAL" | "CRITICAL"
        )
    };
    lines
        .iter()
        .take(LINES_READ)
        .find(|line| line.split_whitespace().take(WORDS_TO_LEVEL).any(is_level))
}

fn with_any<'a>(lines: &'a [String], words: &[&str]) -> Option<&'a String> {
    lines.iter().find(|line| {
        let line = line.to_lowercase();
        words.iter().any(|word| line.contains(word))
    })
}

/// A progress bar draws each of its lines over the one before.
fn lines_from_last(text: &str) -> Vec<String> {
    without_colours(text)
        .rsplit(['\n', '\r'])
        .map(|line| line.trim().to_owned())
        .filter(|line| line.contains(char::is_alphanumeric))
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
            (
                "7,connection refused\n",
                "lock is held by pid 7\n",
                "lock is held by pid 7",
            ),
            ("", "10%\r20%\r30%", "30%"),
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

    #[test]
    fn a_cause_is_found_behind_many_lines_that_say_nothing() {
        let stderr = format!("No space left on device\n{}", "removed a file\n".repeat(40));
        assert_eq!(line_of("", &stderr).unwrap(), "No space left on device");
    }

    #[test]
    fn data_on_a_long_stdout_is_not_quoted() {
        let stdout = "INSERT INTO users VALUES (7, 'payment failed');\n".to_owned();
        assert_eq!(
            in_output(&Output {
                stdout,
                truncated: true,
                ..Output::default()
            }),
            None
        );
    }
}
