//! `call`: the call policy applied to real work, one file a unit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use probes::llm::Endpoint;
use probes::llm::call::{self, LARGEST_INPUT, Request, Spec};
use probes::{Finding, Reason, Status, files, words};
use serde_json::Value;

use super::{Shared, absolute};
use crate::output::printer::Printer;
use crate::output::progress::ProgressLine;
use crate::output::{self, Palette, plain, say};
use crate::plan::{Chain, LimitFlags, Limits, Overrides, Plan, ProviderFlags};
use crate::record::{Record, worst};
use crate::supervisor::{self, Setup};

const OUTPUT_ENDINGS: [&str; 5] = [".request.json", ".reply", ".tool-calls.json", ".previous", ".error"];

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner call chapters/01.txt chapters/02.txt --provider ark --out replies

For each FILE, DIR gets FILE.request.json before the request is sent and FILE.reply once it is answered.
Running the same command again skips the units that are finished and unchanged.")]
pub struct Args {
    /// Each is one unit: a prompt, or a JSON request body
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder for checkpoints and replies
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many units are sent at once
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: u16,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    provider: ProviderFlags,
}

struct Unit<'a> {
    input: &'a Path,
    /// The input's name in the output folder, to which each of its files adds an ending.
    stem: PathBuf,
}

impl Args {
    pub fn run(self, shared: &Shared) -> Result<u8> {
        let config = shared.load_config()?;
        let mut planner = shared
            .planner(&config, Overrides { limits: self.limits.clone(), provider: self.provider.clone(), size: None })?;
        let chain = planner
            .call_chain()
            .map_err(|finding| anyhow::anyhow!("{}\n{}", finding.summary, finding.advice.unwrap_or_default()))?;
        let out = absolute(&self.out);
        let units = self.units(&out)?;
        fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;

        let (palette, skipped, mut records) = (Palette::for_stdout(), RefCell::new(Vec::new()), Vec::new());
        let printer = supervisor::supervise(
            Setup { slots: units.len().min(self.jobs.into()), ..shared.setup(&planner, 0) },
            async |supervisor| {
                // Taken after the wardens are forked, so that it ends with this process.
                let folder = File::open(&out)?;
                ensure!(
                    !matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock)),
                    "another `call` is writing to {}",
                    out.display()
                );
                let mut printer = Printer::new(true);
                let by_name: HashMap<_, _> =
                    units.iter().map(|unit| (unit.input.to_string_lossy().into_owned(), unit)).collect();
                let plans = units.iter().filter_map(|unit| {
                    let plan = unit.plan(&chain);
                    skipped.borrow_mut().extend(plan.is_none().then_some(unit.input));
                    plan
                });
                let finished = |record: Record| {
                    let shown = if shared.is_json() {
                        record.clone()
                    } else {
                        Record { probe: format!("call {}", unit_of(&record)), ..record.clone() }
                    };
                    printer.print(shared.format.render(&[shown], palette));
                    by_name[unit_of(&record)].note(&record);
                    records.push(record);
                };
                supervisor.run_all(plans, ProgressLine::on_terminal(), finished).await;
                Ok(printer)
            },
        )??;
        printer.finish();
        let (report, is_complete) = report(&units, &skipped.into_inner(), &records);
        if shared.is_json() {
            say(report)
        } else {
            output::print_or_warn(format!("\n{report}\n"))
        }
        Ok(worst(&records).max(if is_complete { Status::Ok } else { Status::Unknown }).exit_code())
    }

    fn units(&self, out: &Path) -> Result<Vec<Unit<'_>>> {
        let (mut units, mut names) = (Vec::new(), HashMap::new());
        for input in &self.files {
            let metadata = input.metadata().with_context(|| format!("cannot read {}", input.display()))?;
            let Some(name) = input.file_name().filter(|_| metadata.is_file()) else {
                bail!("{} is not a file", input.display())
            };
            let is_our_output = absolute(input).parent() == Some(out)
                && OUTPUT_ENDINGS.iter().any(|ending| name.to_string_lossy().ends_with(ending));
            if is_our_output {
                continue;
            }
            match names.insert(name, input) {
                None => units.push(Unit { input, stem: out.join(name) }),
                Some(other) => ensure!(
                    absolute(other) == absolute(input),
                    "{} and {} have the same name, and would share one reply",
                    other.display(),
                    input.display()
                ),
            }
        }
        // Those that failed before go last, or they would open the breaker on the others again and again.
        units.sort_by_cached_key(|unit| unit.file("error").metadata().and_then(|metadata| metadata.modified()).ok());
        Ok(units)
    }
}

impl Unit<'_> {
    fn file(&self, ending: &str) -> PathBuf {
        self.stem.with_added_extension(ending)
    }

    /// `None` if the unit is finished: its checkpoint is this very request, and it has a reply.
    fn plan(&self, chain: &Chain) -> Option<Plan> {
        let prepared = read_request(self.input)
            .and_then(|(request, chars)| Ok(self.checkpoint(&request)?.then_some((request, chars))));
        let mut plan = match prepared.transpose()? {
            Ok((request, chars)) => {
                let wants_whole =
                    matches!(&request, Request::Body(body) if body.get("stream") == Some(&Value::Bool(false)));
                chain.plan(chars, |endpoint| Spec {
                    endpoint: Endpoint { stream: endpoint.stream && !wants_whole, ..endpoint },
                    checkpoint: self.file("request.json"),
                    reply: self.file("reply"),
                    tool_calls: self.file("tool-calls.json"),
                })
            }
            Err(error) => {
                let finding = Finding::config(format!("{}: {error:#}", self.input.display()))
                    .advise("Fix the file, and run the same command again.");
                Plan { exclusive: false, ..Plan::new("call", "call", Err(finding), Limits::once(crate::clock::HOUR)) }
            }
        };
        plan.details.insert("unit".into(), self.input.to_string_lossy().into());
        Some(plan)
    }

    /// Keeps the cause of a failure beside the unit, until it succeeds.
    fn note(&self, record: &Record) {
        let _ = match record.reason {
            reason if reason.succeeded() => fs::remove_file(self.file("error")),
            reason if reason.failed() => fs::write(self.file("error"), format!("{reason}: {}\n", record.summary)),
            _ => Ok(()),
        };
    }

    /// Whether the request has yet to be answered.
    fn checkpoint(&self, request: &Request) -> Result<bool> {
        let path = self.file("request.json");
        if call::read_checkpoint(&path).is_ok_and(|earlier| earlier == *request) {
            return Ok(!self.file("reply").exists());
        }
        // First, or a kill in between would leave the old reply standing for the new request.
        for ending in ["reply", "tool-calls.json"] {
            fs::rename(self.file(ending), self.file(ending).with_added_extension("previous"))
                .or_else(unless_missing)?;
        }
        files::write_atomically(&path, &serde_json::to_vec(request)?, 0o600)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(true)
    }
}

fn unless_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

/// The request, and its size in characters.
fn read_request(path: &Path) -> Result<(Request, u64)> {
    let text = files::read_text(path, LARGEST_INPUT)?;
    ensure!(!text.trim().is_empty(), "it is empty");
    let (chars, is_named_json) =
        (text.chars().count() as u64, path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")));
    match serde_json::from_str::<serde_json::Map<String, Value>>(&text) {
        Ok(body) if body.contains_key("messages") || body.contains_key("input") => Ok((Request::Body(body), chars)),
        Ok(_) if is_named_json => bail!("a JSON request needs `messages` or `input`"),
        Err(error) if is_named_json => bail!("it is not a JSON request: {error}"),
        _ => Ok((Request::Prompt(text), chars)),
    }
}

fn unit_of(record: &Record) -> &str {
    record.details.get("unit").and_then(Value::as_str).unwrap_or_default()
}

/// What is done and what is left, and whether nothing is.
fn report(units: &[Unit], skipped: &[&Path], records: &[Record]) -> (String, bool) {
    let by_unit: HashMap<_, _> = records.iter().map(|record| (unit_of(record), record)).collect();
    let skipped: std::collections::HashSet<_> = skipped.iter().collect();
    let (mut done, mut left) = (Vec::new(), Vec::new());
    for unit in units {
        let name = unit.input.to_string_lossy();
        match by_unit.get(name.as_ref()) {
            None if skipped.contains(&unit.input) => done.push(format!("  done  {name}")),
            None => left.push(format!("  left  {name}: not started")),
            Some(record) if record.reason.succeeded() => done.push(format!("  done  {name}")),
            Some(record) => {
                let too_big = record
                    .attempts
                    .iter()
                    .any(|attempt| matches!(attempt.reason, Reason::Deadline | Reason::TooLarge | Reason::Truncated));
                let more = match record.reason {
                    Reason::Blocked => format!("; {}", record.summary),
                    _ if too_big => "; split it into smaller files".to_owned(),
                    _ => String::new(),
                };
                left.push(format!("  left  {name}: {}{more}", record.reason));
            }
        }
    }
    let earlier =
        if skipped.is_empty() { String::new() } else { format!(" ({} skipped as already finished)", skipped.len()) };
    let capped = records.iter().filter(|record| record.details.get(call::CAPPED) == Some(&Value::Bool(true)));
    let capped: String =
        capped.map(|record| plain(&format!("; {} stopped at its output cap", unit_of(record)))).collect();
    let count = format!("{} of {} done{earlier}{capped}", done.len(), words::plural(units.len(), "unit"));
    if left.is_empty() {
        return (count, true);
    }
    let lines: Vec<_> = done.iter().chain(&left).map(|line| plain(line)).collect();
    (
        format!("Partial result: {count}\n{}\nRun the same command again to send only what is left.", lines.join("\n")),
        false,
    )
}
