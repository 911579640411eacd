//! `cron/executions.db`, read without leaving a trace beside it.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::civil::DateTime;
use model::time::Millis;
use rusqlite::{Connection, OpenFlags};
use warden::clock;
use warden::sys::{self, Pid};

use crate::Home;
use crate::jobs::CronJob;

/// Hermes keeps 1,000.
const MOST_RUNS: usize = 200_000;
/// In hundredths of a second. Start times drift on macOS, where later versions of Hermes allow two seconds.
const START_TOLERANCE: u64 = if sys::IS_MACOS { 201 } else { 1 };

#[derive(Clone, Debug)]
pub struct Execution {
    pub id: String,
    pub job_id: String,
    pub status: String,
    pub pid: i32,
    process_started: Option<i64>,
    pub started: Millis,
    pub finished: Option<Millis>,
    /// The start and finish on Hermes's own clock face, by which it names output files.
    pub on_clock: Option<(DateTime, DateTime)>,
    pub error: String,
}

#[derive(Default)]
pub struct Ledger {
    /// Oldest first.
    pub runs: Vec<Execution>,
    pub notes: Vec<String>,
}

impl Execution {
    /// A job's last run as the job itself remembers it, for when busier jobs have pushed it out of the ledger.
    fn last_of(job: &CronJob) -> Option<Self> {
        let (at, failed) = (
            job.time("last_run_at")?,
            job.fields["last_status"].as_str()? == "error",
        );
        let on_clock = job.fields["last_run_at"].as_str()?.parse::<DateTime>().ok();
        Some(Self {
            id: format!("last of {}", job.id),
            job_id: job.id.clone(),
            status: if failed { "failed" } else { "completed" }.to_owned(),
            pid: 0,
            process_started: None,
            started: at,
            finished: Some(at),
            on_clock: on_clock.map(|end| {
                (
                    end.checked_sub(jiff::SignedDuration::from_mins(1))
                        .unwrap_or(end),
                    end,
                )
            }),
            error: job.fields["last_error"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
        })
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self.status.as_str(), "claimed" | "running")
    }

    pub fn is_live(&self) -> bool {
        self.is_unfinished() && self.owner_is_alive()
    }

    pub fn owner_is_alive(&self) -> bool {
        let is_same = |started: u64| {
            self.process_started
                .is_none_or(|recorded| started.abs_diff(recorded as u64) < START_TOLERANCE)
        };
        warden::liveness::is_running(Pid::from_raw(self.pid), is_same)
    }
}

pub fn read(home: &Home, jobs: &[CronJob]) -> Result<Ledger> {
    let path = home.file("cron/executions.db")?;
    if !path.exists() && jobs.iter().all(|job| job.fields["last_run_at"].is_null()) {
        return Ok(Ledger {
            notes: vec![format!(
                "there is no {} yet: no job has run",
                path.display()
            )],
            ..Ledger::default()
        });
    }
    let changed_at = || {
        path.metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    };
    // An immutable read takes no lock, so it is repeated if Hermes wrote meanwhile.
    for _ in 0..5 {
        let (before, ledger) = (changed_at(), query(&path));
        if changed_at() == before {
            let mut ledger = ledger
                .with_context(|| format!("cannot read Hermes's ledger {}", path.display()))?;
            let evicted = jobs
                .iter()
                .filter(|job| ledger.runs.iter().all(|run| run.job_id != job.id))
                .filter_map(Execution::last_of);
            ledger.runs.splice(..0, evicted.collect::<Vec<_>>());
            return Ok(ledger);
        }
    }
    bail!("{} keeps changing; try again", path.display())
}

fn query(path: &Path) -> Result<Ledger> {
    warden::files::require_regular(path)?;
    let mut header = Vec::new();
    std::fs::File::open(path)?
        .take(19)
        .read_to_end(&mut header)?;
    let beside = |suffix: &str| path.with_extension(format!("db-{suffix}")).exists();
    let mut address = url::Url::from_file_path(path)
        .ok()
        .context("the path is not absolute")?;
    // A plain read-only open would create the log and its index, and leave them behind.
    address.set_query(match (beside("wal"), beside("shm")) {
        (false, _) if header.get(18) == Some(&2) => Some("immutable=1"),
        (true, true) => Some("readonly_shm=1"),
        _ => None,
    });
    let connection = Connection::open_with_flags(
        address.as_str(),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )?;
    connection.busy_timeout(Duration::from_secs(2))?;
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let sql = "SELECT id, job_id, status, pid, process_started_at, coalesce(started_at, claimed_at), finished_at, error FROM executions ORDER BY rowid DESC";
    let mut statement = connection
        .prepare(sql)
        .context("it may be from a version of Hermes that we do not know")?;
    let runs = statement.query_and_then([], |row| -> Result<Execution> {
        let (started, finished): (String, Option<String>) = (row.get(5)?, row.get(6)?);
        let on_clock = |stamp: &str| stamp.trim_end_matches('Z').parse::<DateTime>().ok();
        Ok(Execution {
            id: row.get(0)?,
            job_id: row.get(1)?,
            status: row.get(2)?,
            pid: row.get::<_, Option<i32>>(3)?.unwrap_or(0),
            process_started: row.get(4)?,
            started: clock::parse(&started)
                .with_context(|| format!("{started:?} is not a time"))?,
            finished: finished.as_deref().and_then(clock::parse),
            on_clock: on_clock(&started).zip(finished.as_deref().and_then(on_clock)),
            error: row.get::<_, Option<String>>(7)?.unwrap_or_default(),
        })
    })?;
    let mut runs = runs.take(MOST_RUNS).collect::<Result<Vec<_>>>()?;
    runs.reverse();
    runs.sort_by_key(|run| run.started);
    let notes = (version != 0)
        .then(|| format!("the ledger's format version is {version}, which we do not know; it was read by column name"));
    Ok(Ledger {
        runs,
        notes: notes.into_iter().collect(),
    })
}
