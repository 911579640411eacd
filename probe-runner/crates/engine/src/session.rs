//! A session is the one place where wardens, the event loop, the store and the notifier are put together.

use std::borrow::Borrow;
use std::pin::pin;
use std::time::{Duration, Instant};
use std::{future, io};

use futures_util::{Stream, StreamExt, stream};
use model::observation::Observation;
use model::record::Record;
use model::redact::Redactor;
use probes::work::Work;
use serde::de::DeserializeOwned;
use store::{Recorder, Store};
use warden::timer::sleep_until;
use warden::{Demand, Interrupts, TooFewOpenFiles, Wardens};

use crate::attempts::{Executor, Runner, Surroundings};
use crate::context::Context;
use crate::dispatcher::Dispatcher;
use crate::events::Event;
use crate::notify::{Channel, Notifier, Undelivered};
use crate::plan::Plan;
use crate::planner::Planner;
use crate::supervised::{JobExecutor, ProbeExecutor};

pub use crate::supervised::Unanswered;

/// This many probes run at once, unless the user says otherwise.
pub const USUAL_SLOTS: usize = 8;
/// Results reach the database this soon even while slower probes are still running.
const COMMIT_DELAY: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    TooFewOpenFiles(#[from] TooFewOpenFiles),
    #[error("cannot start")]
    EventLoop(#[source] io::Error),
    #[error("cannot listen for signals")]
    Signals(#[source] io::Error),
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub demand: Demand,
    pub history: History,
    pub signals: Signals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signals {
    /// A signal that asks us to stop interrupts every run.
    Interrupt,
    LeftToCaller,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    Recorded,
    /// The run has had no need of the configuration, so the store reads it only when it is time to prune.
    RecordedWithoutConfig,
    /// Nothing in the state folder is created or changed, and nobody is told.
    Untouched,
}

impl Setup {
    /// This is for a session that runs this many probes, with the usual number at once.
    pub fn recording(probes: usize) -> Self {
        Self::with_slots(probes.min(USUAL_SLOTS), History::Recorded)
    }

    /// This is for a session that runs one task of our own at a time.
    pub fn unrecorded() -> Self {
        Self::with_slots(1, History::Untouched)
    }

    pub fn with_slots(slots: usize, history: History) -> Self {
        Self {
            demand: Demand {
                probes: slots,
                job: false,
            },
            history,
            signals: Signals::Interrupt,
        }
    }
}

pub struct Session<'a> {
    pub(crate) runner: Runner<'a>,
    pub(crate) probes: ProbeExecutor<'a>,
    notifier: Option<&'a Notifier>,
}

/// Forks the wardens and does `work`. Then it stores the results, and tells of those that `planner` planned to be
/// monitored. A process calls this once, before it has any thread or open database.
pub fn supervise<T>(
    context: &Context,
    planner: &mut Planner,
    setup: Setup,
    work: impl AsyncFnOnce(&Session) -> T,
) -> Result<T, StartError> {
    // This comes first, so that the addresses of the channels are secrets before anything runs.
    let monitored = planner.monitored().to_vec();
    let notifier = (!monitored.is_empty()).then(|| Notifier::prepare(planner, &monitored));
    let wardens = Wardens::start(setup.demand)?;
    let recorder = Recorder::new(store_for(context, planner, setup.history));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(StartError::EventLoop)?;

    let result = runtime.block_on(async {
        let interrupts = match setup.signals {
            Signals::Interrupt => Interrupts::listen().map_err(StartError::Signals)?,
            Signals::LeftToCaller => Interrupts::without_signals(),
        };
        let dispatcher = Dispatcher::new(&recorder, &context.observers, &monitored);
        let surroundings = Surroundings {
            dispatcher: &dispatcher,
            interrupts: &interrupts,
            redactor: &planner.resolver.redactor,
            own_flags: &context.own_flags,
        };
        let session = Session {
            runner: Runner { surroundings },
            probes: ProbeExecutor {
                wardens: &wardens,
                surroundings,
            },
            notifier: notifier.as_ref(),
        };
        let work_and_tell = async {
            if let Some(notifier) = notifier.as_ref().filter(|_| recorder.is_recording()) {
                notifier.warn_of_set_up(&session.probes);
                notifier.tell_of_kills(&session.probes).await;
            }
            let result = work(&session).await;
            session.commit().await;
            session.tell_what_is_due().await;
            result
        };
        let result = tokio::select! {
            biased;
            result = work_and_tell => result,
            never = wardens.reap_orphans() => match never {},
        };
        drop(dispatcher);
        recorder.close().await;
        Ok(result)
    });
    // A look-up of a host name cannot be cancelled, and must not keep us from exiting.
    runtime.shutdown_background();
    result
}

fn store_for(context: &Context, planner: &Planner, history: History) -> Store {
    match history {
        History::Recorded => context.store(planner.config),
        History::RecordedWithoutConfig => context.store_without_config(),
        History::Untouched => context.store(planner.config).without_recording(),
    }
}

impl<'a> Session<'a> {
    pub async fn run(&self, plan: &Plan) -> Record {
        // A run's state is some 20 kB, which every caller would otherwise hold and move.
        Box::pin(self.runner.run(plan, &self.probes)).await
    }

    /// Runs a plan over the caller's own executor. Only `interrupts` stop it, and `redactor` knows its secrets.
    pub async fn run_in_process<E: Executor>(
        &self,
        plan: &Plan<E::Work>,
        executor: &E,
        redactor: &Redactor,
        interrupts: &Interrupts,
    ) -> Record {
        let surroundings = Surroundings {
            interrupts,
            redactor,
            ..self.runner.surroundings
        };
        Box::pin(Runner { surroundings }.run(plan, executor)).await
    }

    /// Tells of what has been stored so far. The end of the session does this too.
    pub(crate) async fn tell_what_is_due(&self) {
        if let Some(notifier) = self.notifier {
            let results = self.runner.surroundings.dispatcher.take_results_to_tell();
            notifier.tell(&self.probes, &results).await;
        }
    }

    /// Journals the record of a run that something else has made.
    pub(crate) fn record(&self, run: &Record) {
        self.runner
            .surroundings
            .dispatcher
            .dispatch(Event::Finished { run });
    }

    /// Tells of these results now, for a session that lasts too long to leave that to its end.
    pub async fn tell(&self, notifier: &Notifier, redactor: &Redactor, results: &[Record]) {
        let executor = ProbeExecutor {
            wardens: self.probes.wardens,
            surroundings: Surroundings {
                redactor,
                ..self.runner.surroundings
            },
        };
        notifier.tell(&executor, results).await;
    }

    /// Runs plans side by side, and hands over each with its record as it is made. After an interrupt no more are started.
    pub async fn run_each<P: Borrow<Plan>>(
        &self,
        plans: impl Stream<Item = P>,
        mut on_record: impl FnMut(P, Record),
    ) {
        // The first always starts, so that an early interrupt still leaves a record.
        let may_start = |index| index == 0 || !self.is_interrupted();
        let runs = plans
            .enumerate()
            .take_while(|(index, _)| future::ready(may_start(*index)))
            .map(async |(_, plan)| {
                let record = self.run(plan.borrow()).await;
                (plan, record)
            })
            .buffer_unordered(self.probes.wardens.slots());
        let mut runs = pin!(runs);
        let mut commit_at = None;
        loop {
            tokio::select! {
                biased;
                () = sleep_until(commit_at) => {
                    self.recorder().commit_soon();
                    commit_at = None;
                }
                ended = runs.next() => {
                    let Some((plan, record)) = ended else { return };
                    on_record(plan, record);
                    commit_at.get_or_insert(Instant::now() + COMMIT_DELAY);
                }
            }
        }
    }

    /// Runs plans side by side, and gives their records in the order in which they ended.
    pub async fn run_all<'p>(&self, plans: impl IntoIterator<Item = &'p Plan>) -> Vec<Record> {
        let mut records = Vec::new();
        self.run_each(stream::iter(plans), |_, record| records.push(record))
            .await;
        records
    }

    /// Runs a task that is no run of a probe, and so has no record.
    pub async fn run_unrecorded(&self, work: &Work, timeout: Duration) -> Observation {
        self.probes.run_unrecorded(work, timeout).await
    }

    /// Runs a task that answers a question, and has no record.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        question: &Work,
        timeout: Duration,
    ) -> Result<T, Unanswered> {
        self.probes.ask(question, timeout).await
    }

    pub async fn send_test(&self, channel: &Channel) -> Result<(), Undelivered> {
        channel.send_test(&self.probes).await
    }

    /// Stores what has finished, while the idle wardens exit. A later task gets a new warden.
    pub async fn commit(&self) {
        self.probes.wardens.dismiss();
        self.recorder().commit().await;
    }

    /// Waits for this long, or until an interrupt comes.
    pub async fn pause(&self, duration: Duration) {
        self.runner.surroundings.pause(duration).await;
    }

    pub fn is_interrupted(&self) -> bool {
        self.runner.surroundings.is_interrupted()
    }

    pub fn recorder(&self) -> &'a Recorder {
        self.runner.surroundings.dispatcher.recorder
    }

    pub(crate) fn interrupts(&self) -> &'a Interrupts {
        self.runner.surroundings.interrupts
    }

    pub(crate) fn job_executor<'j>(&'j self, own_guard: Option<&'j str>) -> JobExecutor<'j> {
        JobExecutor::new(self.probes.wardens, self.runner.surroundings, own_guard)
    }
}
