//! The runner takes one plan to its one record.

use model::finding::Failure;
use model::observation::Observation;
use model::policy::{guard, retry};
use model::reason::Reason;
use model::record::Record;
use store::{Claim, LockName};

use super::attempter::Attempter;
use super::executor::Executor;
use super::run::{Run, Surroundings};
use super::{call_policy, size_search};
use crate::plan::{Method, Plan};

pub struct Runner<'a> {
    pub surroundings: Surroundings<'a>,
}

/// No other run of a plan's name can start while this is held.
pub struct Exclusive {
    _claim: Option<Claim>,
}

impl Runner<'_> {
    pub async fn run<E: Executor>(&self, plan: &Plan<E::Work>, executor: &E) -> Record {
        let Some(exclusive) = self.claim(plan) else {
            let overlap = Failure::new(
                Reason::Overlap,
                "an earlier run is still going, so this one did not start",
            );
            return self.record_as(plan, overlap).await;
        };
        self.run_claimed(plan, executor, &exclusive).await
    }

    /// Gives `None` if an earlier run of this name is still going.
    pub fn claim<W>(&self, plan: &Plan<W>) -> Option<Exclusive> {
        let Some(name) = plan.lock_name() else {
            return Some(Exclusive { _claim: None });
        };
        let claim = self
            .surroundings
            .dispatcher
            .recorder
            .claim(LockName::Named(&name))?;
        Some(Exclusive {
            _claim: Some(claim),
        })
    }

    /// This is for a caller that has more to do under the same claim.
    pub async fn run_claimed<E: Executor>(
        &self,
        plan: &Plan<E::Work>,
        executor: &E,
        _: &Exclusive,
    ) -> Record {
        let run = Run::begin(self.surroundings, plan);
        let attempter = Attempter::new(&run, &plan.recipe, executor);
        let seen = match plan.method {
            Method::CallPolicy => call_policy::follow(&attempter, retry::next).await,
            Method::GuardPolicy => call_policy::follow(&attempter, guard::next).await,
            Method::SizeSearch => size_search::search(&attempter).await,
        };
        executor.conclude(&seen);
        let trials = attempter.into_trials();
        let record = run.finish(seen).await;
        if !trials.is_empty() {
            // The next caller must see what the trial decided.
            self.surroundings.dispatcher.recorder.commit().await;
        }
        record
    }

    /// Records a run that makes no attempt, such as one that was not allowed to start.
    pub async fn record_as<W>(&self, plan: &Plan<W>, seen: impl Into<Observation>) -> Record {
        Run::begin(self.surroundings, plan)
            .finish(seen.into())
            .await
    }
}
