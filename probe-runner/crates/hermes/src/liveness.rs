//! Scheduled runs are threads of the gateway, which `ps` does not show. The ledger names their owner.

use crate::error::Error;
use crate::home::Home;
use crate::jobs;
use crate::ledger::{self, Execution};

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
pub fn liveness(home: &Home, job_name: &str) -> Result<JobLiveness, Error> {
    let jobs = jobs::read(home)?;
    let job = jobs::find(&jobs, job_name)?;
    let mut unfinished = ledger::read(home, &jobs)?.runs;
    unfinished.retain(|run| run.job_id == job.id && run.is_unfinished());
    Ok(JobLiveness {
        job: job.name.clone(),
        owner: owner_of(&unfinished),
    })
}

fn owner_of(unfinished: &[Execution]) -> RunOwner {
    if let Some(run) = unfinished.iter().find(|run| run.owner_is_alive()) {
        return RunOwner::Alive { pid: run.pid };
    }
    match unfinished.last() {
        Some(run) => RunOwner::Gone { pid: run.pid },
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
            assert_eq!(liveness(&home.home(), "a").unwrap(), expected);
        }
    }
}
