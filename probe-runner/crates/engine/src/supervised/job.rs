//! A job's attempt keeps the caller's session, descriptors and output.

use std::cell::RefCell;

use model::finding::Finding;
use model::observation::Observation;
use model::phase::Phase;
use model::policy::incidents::FailedJob;
use model::reason::Reason;
use model::record::Output;
use model::time::Millis;
use warden::{Job, JobOutcome, Listener, Wardens, clock};

use super::judge::{Terms, judge_output, note_processes};
use crate::attempts::{Executor, Order, Surroundings};
use crate::dispatcher::Dispatcher;
use crate::events::Event;

/// A job's failure is compared with this many that came just before it.
const MOST_CALLS: usize = 100;

pub struct JobExecutor<'a> {
    wardens: &'a Wardens,
    surroundings: Surroundings<'a>,
    outcome: RefCell<Option<JobOutcome>>,
    /// This is the provider of the guard that serves this job alone.
    own_guard: Option<&'a str>,
}

impl<'a> JobExecutor<'a> {
    pub fn new(
        wardens: &'a Wardens,
        surroundings: Surroundings<'a>,
        own_guard: Option<&'a str>,
    ) -> Self {
        Self {
            wardens,
            surroundings,
            outcome: RefCell::default(),
            own_guard,
        }
    }

    /// Gives the id of the call to a provider that a failed job died of, if anything shows one.
    async fn fatal_call(&self, started: Millis, output: &Output) -> Option<String> {
        let has_evidence =
            self.own_guard.is_some() || !output.stdout.is_empty() || !output.stderr.is_empty();
        if !has_evidence {
            return None;
        }
        let failed = self
            .surroundings
            .dispatcher
            .recorder
            .ask(move |store| store.failed_since(started, MOST_CALLS));
        let job = FailedJob {
            output,
            own_guard: self.own_guard,
            ended: clock::now(),
        };
        let fatal = failed.await.into_iter().find(|call| job.died_of(call))?;
        // Its own process may not have stored it yet, and the job's record must not come first.
        self.surroundings.dispatcher.recorder.finish(&fatal);
        Some(fatal.id)
    }

    /// The caller ends as its job did, which takes more than the record says.
    pub fn into_outcome(self) -> Option<JobOutcome> {
        self.outcome.into_inner()
    }
}

impl Executor for JobExecutor<'_> {
    type Work = Job;

    /// A job has one attempt and no control request, so nothing cancels it. The signals that we get are passed on to it.
    async fn execute(&self, order: &Order<'_, Job>, _: impl Future<Output = ()>) -> Observation {
        let job = order.work;
        let started = clock::now();
        let mut listener = JobListener(self.surroundings.dispatcher);
        let mut ended = self
            .wardens
            .run_job(job, self.surroundings.interrupts, &mut listener)
            .await;

        let terms = Terms {
            program: &job.command[0].to_string_lossy(),
            timeout: job.timeout.unwrap_or_default(),
            expect: &job.expect,
        };
        let had_finished = ended.has_dropped_output && ended.outcome.last_signal.is_none();
        let phase = had_finished.then_some(&Phase::WaitingForReader);
        let mut finding = terms
            .judge(&ended.outcome, phase)
            .unwrap_or_else(|| Finding::new(Reason::ProbeError, "the job's exit status was lost"));
        if let Some(checker) = ended.tapped.checker.take() {
            finding = judge_output(finding, checker);
        }
        if ended.has_dropped_output {
            finding.append("the output that its reader had not taken was dropped");
        }
        let mut seen = Observation::from(finding);
        note_processes(&mut seen, &ended.outcome);
        if !seen.reason().succeeded() {
            seen.output = ended.tapped.tails.to_output(self.surroundings.redactor);
        }
        if matches!(seen.reason(), Reason::ExitCode | Reason::Expectation) {
            seen.details.caused_by = self.fatal_call(started, &seen.output).await;
        }
        self.outcome.replace(Some(ended));
        seen
    }
}

struct JobListener<'a>(&'a Dispatcher<'a>);

impl Listener for JobListener<'_> {
    fn handed_over(&mut self) {
        self.0.recorder.warm_up();
    }

    fn signal_sent(&mut self, signal: i32) {
        self.0.dispatch(Event::SignalSent { signal });
    }
}
