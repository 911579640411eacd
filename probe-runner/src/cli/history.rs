//! `history` and `show`.

use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use model::name::check_name;
use model::policy::summary::Tally;
use model::reason::{Reason, Status};
use model::record::{Record, SCHEMA};
use model::text::human;
use model::time::{self, Millis};
use model::values::parse_duration;
use store::{Filter, Store};
use warden::{clock, files};

use crate::cli::invocation::Invocation;
use crate::output::{self, LocalClock, Palette, history, text};

const DEFAULT_LIMIT: usize = 20;
const LONGEST_LINE: u64 = files::MIB;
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
    /// How many, newest first; 0 for all [default: 20, or all with --summary]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Success rates, latency, failures by cause and hour, and waves
    #[arg(long)]
    summary: bool,
    /// Restore records, one JSON object a line (- for stdin)
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "since", "status", "limit", "summary"])]
    import: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner show 01mbxk3a7
  probe-runner show large-context")]
pub struct ShowArgs {
    /// A record's id or the start of one, or a name for its last result
    id: String,
}

fn parse_since(text: &str) -> Result<Millis, String> {
    let ago = |period| clock::now() - time::millis(period);
    clock::parse(text).map_or_else(
        || {
            parse_duration(text)
                .map(ago)
                .map_err(|error| format!("{error}, or a date such as 2027-01-02"))
        },
        Ok,
    )
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_what_is_right();
        let store = invocation.context.store(&config);
        if let Some(path) = &self.import {
            return import(path, &store, invocation);
        }
        let limit = self
            .limit
            .unwrap_or(if self.summary { 0 } else { DEFAULT_LIMIT });
        let (database, filter) = (
            store.read()?,
            Filter {
                probe: self.name.as_deref(),
                since: self.since,
                statuses: &self.status,
                limit,
            },
        );
        match (self.summary, invocation.is_json()) {
            (true, is_json) => {
                let mut tally = Tally::default();
                database.each_brief(&filter, |run| tally.add(&run))?;
                let summary = tally.summarise(&jiff::tz::TimeZone::system());
                if is_json {
                    output::print_json(&summary)
                } else {
                    output::print(history::summary(
                        &summary,
                        Palette::for_stdout(),
                        &LocalClock::read(),
                    ))
                }?;
            }
            (false, true) => {
                let mut batch = String::new();
                database.each_json(&filter, |json| {
                    batch.extend([json, "\n"]);
                    if batch.len() < BATCH_BYTES {
                        Ok(true)
                    } else {
                        output::print(std::mem::take(&mut batch))
                    }
                })?;
                output::print(batch)?;
            }
            (false, false) => {
                let clock = LocalClock::read();
                let mut rows = Vec::new();
                database.each_json(&filter, |json| {
                    rows.push(history::row(&Record::from_stored(json)?, &clock));
                    anyhow::Ok(true)
                })?;
                output::print(if rows.is_empty() {
                    "No records match.\n".to_owned()
                } else {
                    history::list(rows, Palette::for_stdout())
                })?;
            }
        }
        Ok(0)
    }
}

fn import(path: &Path, store: &Store, invocation: &Invocation) -> Result<u8> {
    store.write()?;
    let source: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(
            std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?,
        )
    };
    let mut reader = BufReader::with_capacity(BATCH_BYTES, files::decoding(source));
    let mut line = String::new();
    let mut number = 0;
    let mut total = 0;
    let mut next = || -> Result<Option<Record>> {
        loop {
            line.clear();
            number += 1;
            match reader
                .by_ref()
                .take(LONGEST_LINE)
                .read_line(&mut line)
                .with_context(|| format!("line {number}"))?
            {
                0 => return Ok(None),
                length => ensure!(
                    (length as u64) < LONGEST_LINE,
                    "line {number} is longer than the limit of 1 MiB"
                ),
            }
            if !line.trim().is_empty() {
                let record = parse_record(&line).with_context(|| format!("line {number}"))?;
                total += 1;
                return Ok(Some(record));
            }
        }
    };
    // Checked whole before any is stored, and without holding the database while a pipe is read.
    let mut spool = BufWriter::new(tempfile::tempfile_in(store.folder())?);
    while let Some(record) =
        next().with_context(|| format!("nothing was imported from {}", path.display()))?
    {
        writeln!(spool, "{}", record.to_json())?;
    }
    let mut spool = spool.into_inner()?;
    spool.rewind()?;
    let added = store.import(
        BufReader::new(spool)
            .lines()
            .map(|line| anyhow::Ok(serde_json::from_str(&line?)?)),
    )?;
    match invocation.is_json() {
        true => {
            output::print_json(&serde_json::json!({ "imported": added, "skipped": total - added }))
        }
        false => output::print(format!(
            "Imported {}; skipped {} already here.\n",
            human::plural(added, "record"),
            total - added
        )),
    }?;
    Ok(0)
}

fn parse_record(line: &str) -> Result<Record> {
    ensure!(
        line.trim().starts_with('{') && line.trim().len() > 1,
        "expected one whole JSON record a line, as `history --format json` prints"
    );
    let mut record: Record = serde_json::from_str(line).map_err(|error| {
        anyhow::anyhow!(
            "{}; expected one JSON record a line",
            error.to_string().replace(" at line 1 column", " at column")
        )
    })?;
    ensure!(
        record.schema == SCHEMA,
        "its schema is {}, and this probe-runner reads {SCHEMA}",
        record.schema
    );
    ensure!(!record.id.is_empty(), "its id is empty");
    check_name(&record.probe)?;
    if let Reason::Unfamiliar(_) = record.reason {
        // A later version's backup says what its reason means, and a slip of the hand does not.
        let has_status = serde_json::from_str::<serde_json::Value>(line)?
            .get("status")
            .is_some();
        ensure!(
            has_status,
            "its reason `{}` is not one that we know, and it has no status",
            record.reason
        );
    } else {
        record.set_reason(record.reason);
    }
    Ok(record)
}

impl ShowArgs {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let store = invocation
            .context
            .store(&invocation.context.load_what_is_right());
        let database = store.read()?;
        let mut found = database.with_id(&self.id)?;
        let by_name = if found.first().is_some_and(|record| record.id == self.id) {
            None
        } else {
            database.latest(&self.id, clock::now())?
        };
        ensure!(
            by_name.is_some() || found.len() < 2,
            "several records have ids that start with `{}`; give more of it",
            self.id
        );
        let Some(record) = by_name.or(found.pop()) else {
            bail!(
                "no record has the id or name `{}`; see `probe-runner history`",
                self.id
            )
        };
        output::print(if invocation.is_json() {
            record.to_json() + "\n"
        } else {
            text::whole(&record, Palette::for_stdout(), &LocalClock::read())
        })?;
        Ok(0)
    }
}
