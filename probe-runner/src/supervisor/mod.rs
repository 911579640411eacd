//! Runs tasks under limits: caller → supervisor → warden → task.

mod attempt;
pub mod job;
mod limit_search;
mod run;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Context;
use futures_util::{StreamExt, stream};
use model::record::Record;
use model::redact::Redactor;

use store::Store;
use warden::timer::sleep_until;
use warden::{Demand, Interrupts, Wardens};

use self::attempt::Evidence;
use crate::output::progress::ProgressLine;
use crate::plan::Plan;

pub use self::run::Run;

/// Results reach the database this soon even while slower probes are still running.
const COMMIT_DELAY: Duration = Duration::from_millis(250);

pub struct Supervisor {
    pub store: Store,
    pub redactor: RefCell<Redactor>,
    pub interrupts: Interrupts,
    wardens: Wardens,
    progress: RefCell<BTreeMap<String, Activity>>,
}

struct Activity {
    since: Instant,
    evidence: Rc<RefCell<Evidence>>,
    otherwise: &'static str,
}

pub struct Setup {
    pub store: Store,
    pub redactor: Redactor,
    /// How many probes may run at once.
    pub slots: usize,
    /// A job will run, and inherit the caller's descriptors.
    pub for_job: bool,
}

/// Forks the wardens, does `work`, then commits its records and reaps the wardens.
/// Must be called once, before any thread or database exists.
pub fn supervise<T>(setup: Setup, work: impl AsyncFnOnce(&Supervisor) -> T) -> anyhow::Result<T> {
    let wardens = Wardens::start(Demand {
        probes: setup.slots,
        job: setup.for_job,
    })?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start")?;
    runtime.block_on(async {
        let interrupts = Interrupts::listen().context("cannot listen for signals")?;
        let supervisor = Supervisor {
            store: setup.store,
            redactor: setup.redactor.into(),
            interrupts,
            wardens,
            progress: RefCell::default(),
        };
        let result = tokio::select! {
            biased;
            result = work(&supervisor) => result,
            never = supervisor.wardens.reap_orphans() => match never {},
        };
        supervisor.commit();
        supervisor.store.settle();
        // Exiting closes its files, sooner than SQLite would.
        std::mem::forget(supervisor.store);
        Ok(result)
    })
}

impl Supervisor {
    /// Runs plans side by side, handing over each record as it is made. After an interrupt no more are started.
    pub async fn run_all<P: std::borrow::Borrow<Plan>>(
        &self,
        plans: impl IntoIterator<Item = P>,
        mut progress: ProgressLine,
        mut finished: impl FnMut(Record),
    ) {
        let plans = plans
            .into_iter()
            .enumerate()
            .take_while(|(index, _)| *index == 0 || self.interrupts.last().is_none());
        let mut runs = stream::iter(plans)
            .map(async |(_, plan)| self.run(plan.borrow()).await)
            .buffer_unordered(self.wardens.slots());
        let mut commit_at = None;
        loop {
            tokio::select! {
                biased;
                () = sleep_until(commit_at) => {
                    self.store.commit_if_free();
                    commit_at = None;
                }
                record = runs.next() => {
                    progress.clear();
                    let Some(record) = record else { return };
                    finished(record);
                    commit_at.get_or_insert(Instant::now() + COMMIT_DELAY);
                }
                () = sleep_until(progress.next_draw()) => progress.draw(&self.describe_progress()),
            }
        }
    }

    /// Runs plans and gives back their records, for callers that print their own account.
    pub async fn collect<'a>(&self, plans: impl IntoIterator<Item = &'a Plan>) -> Vec<Record> {
        let mut records = Vec::new();
        self.run_all(plans, ProgressLine::on_terminal(), |record| {
            records.push(record)
        })
        .await;
        self.store.commit();
        records
    }

    /// Stores what has finished, while the idle wardens exit. A later task gets a new warden.
    pub fn commit(&self) {
        self.wardens.dismiss();
        self.store.commit();
    }

    /// Waits, unless interrupted. False if it was.
    pub async fn pause(&self, duration: Duration) -> bool {
        tokio::time::timeout(duration, self.interrupts.any())
            .await
            .is_err()
    }

    fn show_progress(
        &self,
        name: &str,
        since: Instant,
        evidence: Rc<RefCell<Evidence>>,
        otherwise: &'static str,
    ) {
        self.progress.borrow_mut().insert(
            name.to_owned(),
            Activity {
                since,
                evidence,
                otherwise,
            },
        );
    }

    fn describe_progress(&self) -> String {
        let describe = |(name, activity): (&String, &Activity)| {
            let evidence = activity.evidence.borrow();
            let phase = evidence
                .details
                .phase
                .as_ref()
                .map_or(activity.otherwise.to_owned(), ToString::to_string);
            format!("{name} {}s: {phase}", activity.since.elapsed().as_secs())
        };
        self.progress
            .borrow()
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join(" | ")
    }
}
