//! A job under `timeout`: one attempt that keeps the caller's session, descriptors and output.

use std::time::{Duration, Instant};

use model::finding::Finding;
use model::observation::Observation;
use model::policy::verdict;
use model::reason::Reason;
use model::record::{Cleanup, Record, Role};
use store::Store;
use warden::{Job, JobOutcome, Listener};

use super::attempt::{cut_short, judge_exit, judge_output, note_names, process_of};
use super::{Run, Supervisor};

struct JobListener<'a, F> {
    store: &'a Store,
    signalled: F,
}

impl<F: Fn(i32)> Listener for JobListener<'_, F> {
    fn handed_over(&mut self) {
        self.store.warm_up();
    }

    fn signal_sent(&mut self, signal: i32) {
        (self.signalled)(signal);
    }
}

impl Supervisor {
    pub async fn run_job(
        &self,
        run: Run<'_>,
        job: &Job,
        signalled: impl Fn(i32),
    ) -> (Record, JobOutcome) {
        let slot = run.open_attempt(Role::Main, job.timeout, None);
        let started = Instant::now();
        let mut listener = JobListener {
            store: &self.store,
            signalled,
        };
        let mut ended = self
            .wardens
            .run_job(job, &self.interrupts, &mut listener)
            .await;
        let outcome = &ended.outcome;

        let phase = (ended.has_dropped_output && outcome.last_signal.is_none())
            .then_some(&model::phase::Phase::WaitingForReader);
        let program = job.command[0].to_string_lossy();
        let mut finding = cut_short(outcome, &program, job.timeout.unwrap_or_default(), phase)
            .or(outcome.exit.map(|end| judge_exit(end, &job.expect)))
            .unwrap_or_else(|| Finding::new(Reason::ProbeError, "the job's exit status was lost"));
        if let Some(checker) = ended.checker.take() {
            finding = judge_output(finding, checker);
        }
        if ended.has_dropped_output {
            finding.summary += "; the output that its reader had not taken was dropped";
        }
        let mut seen = Observation {
            process: process_of(outcome),
            ..finding.into()
        };
        note_names(&mut seen.details, outcome);
        run.close_attempt(slot, started.elapsed(), &seen);
        let tried = model::policy::tried::Tried {
            target: 0,
            seen,
            took: started.elapsed(),
            timeout: Duration::ZERO,
            index_in_record: Some(slot),
        };
        let mut seen = verdict::combine(&verdict::Subject::default(), vec![tried], None);
        if let Some(process) = seen
            .process
            .as_mut()
            .filter(|_| outcome.leftovers.left_running > 0)
        {
            process.leaked += outcome.leftovers.left_running;
            process.cleanup = Cleanup::Unconfirmed;
            seen.finding.summary += &format!(
                "; left running: {}",
                outcome
                    .leftovers
                    .left_running_names
                    .list()
                    .unwrap_or_default()
            );
        }
        (run.finish(seen), ended)
    }
}
