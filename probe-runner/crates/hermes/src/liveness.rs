//! Scheduled runs are threads of the gateway, which `ps` does not show. The ledger names their owner.

use std::collections::BTreeMap;
use std::time::Duration;

use model::sleep_log::SleepLog;

use crate::error::Error;
use crate::home::Home;
use crate::jobs;
use crate::ledger::Execution;
use crate::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq)]
pub struct JobLiveness {
    /// This is the job's name, even if it was asked for by its id.
    pub job: String,
    pub owner: RunOwner,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunOwner {
    /// The job is running in this process.
    Alive {
        pid: i32,
    },
    /// A run never finished, and this process, which owned it, is gone.
    Gone {
        pid: i32,
    },
    NotRunning,
}

/// Says whether a run of this job has a living owner.
pub fn liveness(home: &Home, job_name: &str, sleep_log: &SleepLog) -> Result<JobLiveness, Error> {
    let snapshot = Snapshot::take(home, Duration::ZERO, BTreeMap::new(), sleep_log.clone())?;
    let job = jobs::find(&snapshot.jobs, job_name)?;
    Ok(JobLiveness {
        job: job.name.clone(),
        owner: owner_of(snapshot.runs_of(job)),
    })
}

fn owner_of(runs: &[Execution]) -> RunOwner {
    if let Some(run) = runs.iter().find(|run| run.is_live()) {
        return RunOwner::Alive { pid: run.owner.pid };
    }
    match runs.iter().rfind(|run| run.is_unfinished()) {
        Some(run) => RunOwner::Gone { pid: run.owner.pid },
        None => RunOwner::NotRunning,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::{COMPLETED, DEAD_PID, RUNNING, TestHome, ZOMBIE, own_pid};

    #[test]
    fn a_job_is_alive_if_any_unfinished_run_has_its_owner() {
        let cases = [
            (vec![COMPLETED], RunOwner::NotRunning),
            (vec![ZOMBIE], RunOwner::Gone { pid: DEAD_PID }),
            (vec![RUNNING, ZOMBIE], RunOwner::Alive { pid: own_pid() }),
        ];
        for (runs, owner) in cases {
            let home = TestHome::with_job(json!({"name": "Digest"}), &runs);
            let expected = JobLiveness {
                job: "Digest".into(),
                owner,
            };
            assert_eq!(
                liveness(&home.home(), "a", &SleepLog::default()).unwrap(),
                expected
            );
        }
    }
}
