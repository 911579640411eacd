//! One input file, and the files that it has in the output folder.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use engine::plan::Plan;
use model::finding::Failure;
use model::limits::Limits;
use model::record::Record;
use probes::llm::Endpoint;
use probes::llm::call::{self, Author, LARGEST_INPUT, Provenance, Request, Spec};
use serde_json::Value;
use warden::environment::absolute;
use warden::{files, sys};

use super::providers::Providers;

const REQUEST: &str = "request.json";
const ERROR: &str = "error";
const REPLY: &str = "reply";
const TOOL_CALLS: &str = "tool-calls.json";
const THINKING: &str = "thinking";
const SOURCE: &str = "source.json";
const PREVIOUS: &str = "previous";
/// The reply comes last, since it marks the unit as finished.
const ANSWER_FILES: [&str; 4] = [TOOL_CALLS, THINKING, SOURCE, REPLY];

pub struct Unit<'a> {
    pub input: &'a Path,
    /// The input's name in the output folder, to which each of its files adds an ending.
    stem: PathBuf,
    pub was_skipped: Cell<bool>,
    pub has_set_reply_aside: Cell<bool>,
}

pub fn list<'a>(inputs: &'a [PathBuf], out: &Path) -> Result<Vec<Unit<'a>>> {
    let mut units = Vec::new();
    let mut by_name = HashMap::new();
    for input in inputs {
        let metadata = input
            .metadata()
            .with_context(|| format!("cannot read {}", input.display()))?;
        let Some(name) = input.file_name().filter(|_| metadata.is_file()) else {
            bail!("{} is not a file", input.display())
        };
        if absolute(input).parent() == Some(out) && is_our_output(&name.to_string_lossy()) {
            continue;
        }
        // A Mac's folders ignore case.
        let name_on_disk = if sys::IS_MACOS {
            name.to_ascii_lowercase()
        } else {
            name.to_owned()
        };
        match by_name.insert(name_on_disk, input) {
            None => units.push(Unit {
                input,
                stem: out.join(name),
                was_skipped: Cell::new(false),
                has_set_reply_aside: Cell::new(false),
            }),
            Some(other) => ensure!(
                absolute(other) == absolute(input),
                "{} and {} have the same name, and would share one reply",
                other.display(),
                input.display()
            ),
        }
    }
    // Those that failed before go last, or they would open the breaker on the others again and again.
    units.sort_by_cached_key(|unit| {
        unit.file(ERROR)
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    });
    Ok(units)
}

fn is_our_output(name: &str) -> bool {
    let mut endings = ANSWER_FILES.into_iter().chain([REQUEST, ERROR, PREVIOUS]);
    name.contains(&format!(".{PREVIOUS}."))
        || endings.any(|ending| name.ends_with(&format!(".{ending}")))
}

impl Unit<'_> {
    fn file(&self, ending: &str) -> PathBuf {
        self.stem.with_added_extension(ending)
    }

    pub fn previous_reply(&self) -> PathBuf {
        self.file(REPLY).with_added_extension(PREVIOUS)
    }

    pub fn source(&self) -> Option<Provenance> {
        serde_json::from_slice(&files::read_bytes(&self.file(SOURCE), files::MIB).ok()?).ok()
    }

    /// `None` if the unit is finished: its checkpoint is this very request, and it has a reply. If an author is
    /// `required`, nobody else's reply counts.
    pub fn plan(&self, chain: &Providers, required: Option<&Author>) -> Option<Plan> {
        let mut plan = self
            .plan_request(chain, required)
            .transpose()?
            .unwrap_or_else(|error| {
                let finding = Failure::config(format!("{}: {error:#}", self.input.display()))
                    .advise("Fix the file, and run the same command again.");
                model::recipe::Recipe::new(Err(finding), Limits::once(model::time::HOUR))
            });
        plan.details.unit = Some(self.input.to_string_lossy().into());
        Some(Plan::new(
            "call",
            probes::kind::KindRules::of(model::kind::Kind::CALL)
                .advising(probes::kinds::llm::advice),
            engine::plan::Purpose::OneOff,
            plan,
        ))
    }

    fn plan_request(
        &self,
        chain: &Providers,
        required: Option<&Author>,
    ) -> Result<Option<model::recipe::Recipe<probes::work::Work>>> {
        let (request, chars) = read_request(self.input)?;
        let checkpoint = self.file(REQUEST);
        let is_unchanged =
            call::read_checkpoint(&checkpoint).is_ok_and(|earlier| earlier == request);
        let has_right_author = required
            .is_none_or(|author| self.source().is_some_and(|source| source.author == *author));
        if is_unchanged && has_right_author && self.file(REPLY).exists() {
            self.was_skipped.set(true);
            return Ok(None);
        }
        // This comes first, or a kill in between would leave the old reply standing for the new request.
        self.clear_answer()
            .with_context(|| format!("cannot move {} aside", self.file(REPLY).display()))?;
        if !is_unchanged {
            files::write_atomically(&checkpoint, &serde_json::to_vec(&request)?, 0o600)
                .with_context(|| format!("cannot write {}", checkpoint.display()))?;
        }
        let wants_whole = matches!(&request, Request::Body(body) if body.get("stream") == Some(&Value::Bool(false)));
        Ok(Some(chain.recipe(chars, |endpoint, author| Spec {
            endpoint: Endpoint {
                stream: endpoint.stream && !wants_whole,
                ..endpoint
            },
            checkpoint: checkpoint.clone(),
            reply: self.file(REPLY),
            tool_calls: self.file(TOOL_CALLS),
            thinking: self.file(THINKING),
            source: self.file(SOURCE),
            author,
        })))
    }

    /// A finished answer becomes `.previous`, and the one before it gets the next free number. None is overwritten.
    fn clear_answer(&self) -> io::Result<()> {
        if !self.file(REPLY).exists() {
            // These are what is left of an answer that was never finished.
            return ANSWER_FILES
                .iter()
                .try_for_each(|ending| fs::remove_file(self.file(ending)).or_else(unless_missing));
        }
        let numbered =
            |ending: &str, number: u32| self.file(&format!("{ending}.{PREVIOUS}.{number}"));
        let is_free = |number: &u32| {
            ANSWER_FILES
                .iter()
                .all(|ending| !numbered(ending, *number).exists())
        };
        let number = (1..)
            .find(is_free)
            .expect("a folder holds only so many files");
        for ending in ANSWER_FILES {
            let previous = self.file(ending).with_added_extension(PREVIOUS);
            fs::rename(&previous, numbered(ending, number)).or_else(unless_missing)?;
            fs::rename(self.file(ending), &previous).or_else(unless_missing)?;
        }
        self.has_set_reply_aside.set(true);
        Ok(())
    }

    /// Keeps the cause of a failure beside the unit, until it succeeds.
    pub fn note(&self, record: &Record) {
        if record.reason.succeeded() {
            let _ = fs::remove_file(self.file(ERROR));
        } else if record.reason.failed() {
            let _ = fs::write(
                self.file(ERROR),
                format!("{}: {}\n", record.reason, record.summary),
            );
        }
    }
}

pub fn name_in(record: &Record) -> &str {
    record.details.unit.as_deref().unwrap_or_default()
}

fn unless_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::NotFound {
        Ok(())
    } else {
        Err(error)
    }
}

/// The request, and its size in characters.
fn read_request(path: &Path) -> Result<(Request, u64)> {
    let text = files::read_text(path, LARGEST_INPUT)?;
    ensure!(!text.trim().is_empty(), "it is empty");
    let (chars, is_named_json) = (
        text.chars().count() as u64,
        path.extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json")),
    );
    match serde_json::from_str::<serde_json::Map<String, Value>>(&text) {
        Ok(body) if body.contains_key("messages") || body.contains_key("input") => {
            Ok((Request::Body(body), chars))
        }
        Ok(_) if is_named_json => bail!("a JSON request needs `messages` or `input`"),
        Err(error) if is_named_json => bail!("it is not a JSON request: {error}"),
        _ => Ok((Request::Prompt(text), chars)),
    }
}
