//! `cron/executions.db` is Hermes's ledger of runs.

mod database;
mod execution;

pub use self::execution::Execution;
pub(crate) use self::execution::ExecutionStatus;
use crate::cron::job::CronJob;
use crate::error::Error;
use crate::home::Home;

const KNOWN_FORMAT_VERSION: i64 = 0;

pub struct Ledger {
    /// Each job's runs come oldest first.
    pub runs: Vec<Execution>,
    /// A reader of the runs should be told these.
    pub(crate) notes: Vec<String>,
}

pub fn read(home: &Home, jobs: &[CronJob]) -> Result<Ledger, Error> {
    let path = home.file("cron/executions.db")?;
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
    let mut runs = evicted_runs(jobs, &table.runs);
    runs.extend(table.runs);
    Ok(Ledger { runs, notes })
}

/// Busier jobs can push a job out of the ledger, but the job still remembers its last run.
fn evicted_runs(jobs: &[CronJob], recorded: &[Execution]) -> Vec<Execution> {
    jobs.iter()
        .filter(|job| recorded.iter().all(|run| run.job_id != job.id))
        .filter_map(Execution::remembered_by)
        .collect()
}
