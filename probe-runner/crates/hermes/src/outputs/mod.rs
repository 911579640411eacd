//! A run's output file can show that a run recorded as completed did nothing.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::SignedDuration;
use jiff::civil::DateTime;
use model::expect::Expect;

use model::reason::Reason;
use model::text::escape::shell_line;
use warden::files;

use crate::cause::{self, RunFailure};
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
        .finished?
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

/// Gives the files of a job's last runs, newest first.
pub fn latest_files(folder: &Path, job_id: &str, count: usize) -> Vec<PathBuf> {
    let entries = Path::new(job_id)
        .file_name()
        .and_then(|name| fs::read_dir(folder.join(FOLDER).join(name)).ok());
    let mut paths: Vec<_> = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.sort_unstable();
    paths.into_iter().rev().take(count).collect()
}

/// Hermes deletes a job after its last run, and then only the title of its output has its name.
pub fn name_in_title(folder: &Path, job_id: &str) -> Option<String> {
    let text = read(latest_files(folder, job_id, 1).first()?).ok()?;
    let title = text.lines().next()?.strip_prefix("# Cron Job: ")?;
    Some(title.trim_end_matches(" (FAILED)").to_owned())
}

/// Gives the command that lists a job's outputs, newest first.
pub fn listing_command(folder: &Path, job_id: &str) -> String {
    shell_line([
        "ls",
        "-t",
        &folder.join(FOLDER).join(job_id).to_string_lossy(),
    ])
}

pub fn read(path: &Path) -> io::Result<String> {
    files::require_regular(path)?;
    Ok(String::from_utf8_lossy_owned(files::read_bytes(
        path,
        64 * files::MIB,
    )?))
}

/// This is what an output file holds.
pub enum Output<'a> {
    /// The job's own gate or monitor said that there was nothing to do.
    NothingToDo,
    /// This is a script's output, or nothing for an agent that was never asked.
    Bare(&'a str),
    Answer {
        prompt: &'a str,
        answer: &'a str,
    },
}

impl<'a> Output<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (header, body) = split_header(text);
        let is_quiet_monitor = header.contains("**Mode:** monitor") && header.contains("no_change");
        if header.contains("wakeAgent=false") || is_quiet_monitor {
            return Self::NothingToDo;
        }
        if header.contains("**Mode:** no_agent") {
            return Self::Bare(body.trim_start_matches(RULE));
        }
        match text.rsplit_once(RESPONSE_HEADING) {
            Some((prompt, answer)) => Self::Answer { prompt, answer },
            None => Self::Bare(""),
        }
    }

    /// Only this is held to an `expect`: the prompt quotes skills, which may quote any error.
    pub fn result(&self) -> Option<&'a str> {
        match self {
            Self::NothingToDo => None,
            Self::Bare(result) | Self::Answer { answer: result, .. } => Some(result),
        }
    }
}

impl OutputCheck<'_> {
    /// Says why the completed run that wrote this file was a false success, if it was.
    pub fn false_success(self, path: &Path) -> Option<RunFailure> {
        match read(path) {
            Ok(text) => self.judge(&text),
            Err(error) => Some(RunFailure::local(
                Reason::Config,
                format!("cannot read {}: {error}", path.display()),
            )),
        }
    }

    fn judge(self, text: &str) -> Option<RunFailure> {
        let output = Output::parse(text);
        if let Output::Answer { prompt, answer } = output
            && let Some(failure) = self.hollow_answer(prompt, answer.trim())
        {
            return Some(failure);
        }
        let unmet = self.expect?.check_text(output.result()?.as_bytes())?;
        Some(RunFailure::local(
            unmet.reason,
            format!("recorded as completed, but {}", unmet.summary),
        ))
    }

    fn hollow_answer(self, prompt: &str, answer: &str) -> Option<RunFailure> {
        if self.may_have_script
            && let Some(error) = script_error(prompt)
        {
            let summary = format!("recorded as completed, but its script failed: {error}");
            return Some(RunFailure::local(Reason::Expectation, summary));
        }
        if matches!(answer, "" | "(No response generated)" | "(empty)") {
            return Some(RunFailure::local(
                Reason::Empty,
                "recorded as completed, but the model's reply was empty",
            ));
        }
        let cause = cause::of_answer(answer)?;
        let summary = format!(
            "recorded as completed, but its answer is an error: {}",
            answer.lines().next()?
        );
        Some(RunFailure::of(cause, summary))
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
