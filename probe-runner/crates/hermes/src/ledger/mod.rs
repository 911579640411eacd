//! `cron/executions.db` is Hermes's ledger of runs.

mod database;
mod execution;

use std::collections::HashMap;
use std::path::Path;

use model::time::{self, Millis};

pub use self::execution::Execution;
pub(crate) use self::execution::{ClockFaceTimes, ExecutionStatus, RunSource};
use crate::cron::job::{CronJob, NOTING_TAKES};
use crate::error::Error;

const KNOWN_FORMAT_VERSION: i64 = 0;

pub struct Ledger {
    /// Each job's runs come oldest first.
    pub runs: Vec<Execution>,
    /// A reader of the runs should be told these.
    pub(crate) notes: Vec<String>,
}

pub fn read(folder: &Path, jobs: &[CronJob]) -> Result<Ledger, Error> {
    let path = folder.join("cron/executions.db");
    if !path.exists() && !jobs.iter().any(|job| job.has_run) {
        let note = format!("there is no {} yet: no job has run", path.display());
        return Ok(Ledger {
            runs: Vec::new(),
            notes: vec![note],
        });
    }

    let table = database::read(&path)?;
    let mut notes = Vec::new();
    let version = table.format_version;
    if version != KNOWN_FORMAT_VERSION {
        notes.push(format!(
            "the ledger's format version is {version}, which we do not know; \
             it was read by column name"
        ));
    }
    let mut runs = table.runs;
    runs.extend(runs_with_no_row(jobs, &runs));
    Ok(Ledger { runs, notes })
}

/// Busier jobs can push a job out of the ledger, and a job that is blocked may get no row. It still remembers its last run.
fn runs_with_no_row(jobs: &[CronJob], recorded: &[Execution]) -> Vec<Execution> {
    let mut last_known = HashMap::<&str, Millis>::new();
    for run in recorded {
        // Hermes notes a run in its job before it does so in the ledger.
        let end = if run.is_unfinished() {
            Millis::MAX
        } else {
            run.finished_or_started() + time::millis(NOTING_TAKES)
        };
        last_known.insert(&run.job_id, end);
    }
    let has_no_row = |run: &Execution| {
        last_known
            .get(run.job_id.as_str())
            .is_none_or(|end| run.started > *end)
    };
    jobs.iter()
        .filter_map(Execution::remembered_by)
        .filter(has_no_row)
        .collect()
}
