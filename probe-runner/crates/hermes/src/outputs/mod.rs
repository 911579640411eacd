//! A run's output file can show that a run recorded as completed did nothing.

#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use jiff::civil::DateTime;
use model::expect::Expect;
use model::finding::Finding;
use model::reason::Reason;
use warden::files;

use crate::ledger::Execution;

pub const FOLDER: &str = "cron/output";

const PROMPT_HEADING: &str = "\n## Prompt\n";
const RESPONSE_HEADING: &str = "\n## Response\n";
const SCRIPT_ERROR_HEADING: &str = "\n## Script Error\n";
/// A script job's output follows this line.
const RULE: &str = "\n---\n";

/// An output is judged by these facts about its job.
#[derive(Clone, Copy)]
pub struct OutputCheck<'a> {
    /// Without a script, a heading about a script's error can only be a quotation.
    pub may_have_script: bool,
    pub expect: Option<&'a Expect>,
}

/// Files are named for the second in which the run finished, and carry no run id.
pub fn file_of(folder: &Path, run: &Execution) -> Option<PathBuf> {
    let times = run.on_clock?;
    let just_after = times
        .finished
        .checked_add(SignedDuration::from_secs(1))
        .ok()?;
    let names_during_run = name_at(times.started)..=name_at(just_after);

    let job_folder = folder
        .join(FOLDER)
        .join(Path::new(&run.job_id).file_name()?);
    let latest = fs::read_dir(&job_folder)
        .ok()?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| names_during_run.contains(name))
        .max()?;
    Some(job_folder.join(latest))
}

fn name_at(time: DateTime) -> String {
    time.strftime("%Y-%m-%d_%H-%M-%S.md").to_string()
}

impl OutputCheck<'_> {
    /// Says why the completed run that wrote this file was a false success, if it was.
    pub fn false_success(self, path: &Path) -> Option<Finding> {
        let bytes =
            files::require_regular(path).and_then(|()| files::read_bytes(path, 64 * files::MIB));
        match bytes {
            Ok(bytes) => self.judge(&String::from_utf8_lossy(&bytes)),
            Err(error) => {
                let summary = format!("cannot read {}: {error}", path.display());
                Some(Finding::new(Reason::Config, summary))
            }
        }
    }

    /// Only the response is matched: the prompt quotes skills, which may quote any error.
    fn judge(self, text: &str) -> Option<Finding> {
        let (header, body) = split_header(text);
        if header.contains("wakeAgent=false") {
            // The job's own gate said that there was nothing to do.
            return None;
        }
        if header.contains("**Mode:** no_agent") {
            return self.unmet_expectation(body.trim_start_matches(RULE));
        }
        let Some((prompt, response)) = text.rsplit_once(RESPONSE_HEADING) else {
            return self.unmet_expectation("");
        };
        if self.may_have_script
            && let Some(error) = script_error(prompt)
        {
            let summary = format!("recorded as completed, but its script failed: {error}");
            return Some(Finding::new(Reason::Expectation, summary));
        }
        if matches!(response.trim(), "" | "(No response generated)") {
            let summary = "recorded as completed, but the model's reply was empty";
            return Some(Finding::new(Reason::Empty, summary));
        }
        self.unmet_expectation(response)
    }

    fn unmet_expectation(self, result: &str) -> Option<Finding> {
        let unmet = self.expect?.check_text(result.as_bytes())?;
        Some(Finding {
            summary: format!("recorded as completed, but {}", unmet.summary),
            ..unmet
        })
    }
}

/// Hermes alone writes the header, so no prompt or script can forge what it says.
fn split_header(text: &str) -> (&str, &str) {
    let end = [PROMPT_HEADING, RULE]
        .into_iter()
        .filter_map(|marker| text.find(marker))
        .min();
    text.split_at(end.unwrap_or(text.len()))
}

/// Hermes puts a failed script's error into the prompt, in a fenced block.
fn script_error(prompt: &str) -> Option<&str> {
    let (_, section) = prompt.rsplit_once(SCRIPT_ERROR_HEADING)?;
    let block = section.split("```").nth(1).unwrap_or_default();
    Some(block.trim().lines().next().unwrap_or("see the output"))
}
