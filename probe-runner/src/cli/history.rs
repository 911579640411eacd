//! `history` lists, summarises or imports records.

use std::mem;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use engine::workflows::history::{self, Filter, History, Source};
use model::reason::Status;
use model::text::human;
use model::time::{self, Millis};
use model::values::parse_duration;
use warden::clock;

use super::invocation::Invocation;
use crate::output::{self, LocalClock, Palette};

const USUAL_LIMIT: usize = 20;
/// Thousands of calls a day would otherwise push every probe off the list.
const GUARD_CALLS_IN_OVERVIEW: usize = 5;
const NO_LIMIT: usize = 0;
const BATCH_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner history large-context --since 24h --status failing
  probe-runner history --summary --since 7d
  probe-runner history --limit 0 --format json > backup.jsonl
  probe-runner history --import backup.jsonl")]
pub struct Args {
    /// Only this probe or job
    name: Option<String>,
    /// A duration such as 24h, or a date or time such as 2027-01-02
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Millis>,
    /// ok, degraded, failing or unknown (repeatable)
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    /// How many, newest first; 0 for all [default: 20, with at most 5 guard calls; all with --summary]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Success rates, latency, failures by cause and hour, and waves
    #[arg(long)]
    summary: bool,
    /// Restore records, one JSON object a line (- for stdin)
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "since", "status", "limit", "summary"])]
    import: Option<PathBuf>,
}

fn parse_since(text: &str) -> Result<Millis> {
    if let Some(time) = clock::parse(text) {
        return Ok(time);
    }
    let period =
        parse_duration(text).map_err(|error| anyhow!("{error}, or a date such as 2027-01-02"))?;
    Ok(clock::now() - time::millis(period))
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        if let Some(path) = &self.import {
            import(path, invocation)?;
            return Ok(0);
        }
        let history = History::open(&invocation.context)?;
        let filter = self.filter();
        if self.summary {
            print_summary(&history, &filter, invocation)?;
        } else if invocation.is_json() {
            print_json_lines(&history, &filter)?;
        } else {
            print_list(&history, &filter)?;
        }
        Ok(0)
    }

    fn filter(&self) -> Filter<'_> {
        let usual_limit = if self.summary { NO_LIMIT } else { USUAL_LIMIT };
        let is_overview = self.name.is_none() && self.limit.is_none();
        Filter {
            probe: self.name.as_deref(),
            since: self.since,
            statuses: &self.status,
            limit: self.limit.unwrap_or(usual_limit),
            most_guard_calls: is_overview.then_some(GUARD_CALLS_IN_OVERVIEW),
        }
    }
}

fn print_summary(history: &History, filter: &Filter, invocation: &Invocation) -> Result<()> {
    let summary = history.summary(filter)?;
    if invocation.is_json() {
        output::print_json(&summary)?;
    } else {
        let clock = LocalClock::read();
        output::print(output::history::summary(
            &summary,
            Palette::for_stdout(),
            &clock,
        ))?;
    }
    Ok(())
}

/// It stops early if the reader goes, and never holds more than one batch.
fn print_json_lines(history: &History, filter: &Filter) -> Result<()> {
    let mut batch = String::new();
    history.each_json(filter, |json| {
        batch.push_str(json);
        batch.push('\n');
        if batch.len() < BATCH_BYTES {
            return Ok(true);
        }
        output::print(mem::take(&mut batch))
    })?;
    output::print(batch)?;
    Ok(())
}

fn print_list(history: &History, filter: &Filter) -> Result<()> {
    let clock = LocalClock::read();
    let mut rows = Vec::new();
    history.each_record(filter, |record| {
        rows.push(output::history::row(&record, &clock));
    })?;
    output::print(output::history::list(rows, Palette::for_stdout()))?;
    Ok(())
}

fn import(path: &Path, invocation: &Invocation) -> Result<()> {
    let source = if path == "-" {
        Source::Stdin
    } else {
        Source::File(path)
    };
    let imported = history::import(&invocation.context, source)?;
    if invocation.is_json() {
        output::print_json(&imported)?;
    } else {
        let added = human::plural(imported.added, "record");
        let skipped = imported.skipped;
        output::print(format!(
            "Imported {added}; skipped {skipped} already here.\n"
        ))?;
    }
    Ok(())
}
