//! A job is re-run once its provider passes at the jobs' size, or a fallback does that the job would reach.

use std::collections::{BTreeSet, HashMap};

use model::policy::healing::Backoffs;
use model::reason::Reason;
use model::record::Record;
use warden::clock;

use super::outcome::WhyWaiting;
use super::probe_plans::{JobProbes, PlanNumber, ProbePlans};
use crate::session::Session;

/// This sends each probe once at most, and none that is backing off.
pub struct Prober<'a> {
    session: &'a Session<'a>,
    plans: &'a ProbePlans,
    /// The key is a plan's name.
    results: HashMap<String, Reason>,
    pub records: Vec<Record>,
}

impl<'a> Prober<'a> {
    pub fn new(session: &'a Session<'a>, plans: &'a ProbePlans) -> Self {
        Self {
            session,
            plans,
            results: HashMap::new(),
            records: Vec::new(),
        }
    }

    /// Probes the jobs' own providers side by side, and then the fallbacks of those that did not pass.
    pub async fn probe_for(&mut self, job_ids: &[&str], backoffs: &mut Backoffs) {
        let plans = self.plans;
        let jobs: Vec<_> = job_ids.iter().filter_map(|id| plans.of_job(id)).collect();
        while !self.session.is_interrupted() {
            let numbers: BTreeSet<_> = jobs
                .iter()
                .filter_map(|job| self.next_to_try(job))
                .collect();
            if numbers.is_empty() {
                return;
            }
            self.send(numbers, backoffs).await;
        }
    }

    /// Says why a job cannot be re-run yet, if it cannot.
    pub fn obstacle(&self, job_id: &str) -> Option<WhyWaiting> {
        let Some(job) = self.plans.of_job(job_id) else {
            return Some(WhyWaiting::NotProbed);
        };
        if self.would_be_served(job) {
            return None;
        }
        Some(match self.own_result(job) {
            Some(Reason::Blocked) => WhyWaiting::Ceiling,
            Some(reason) => WhyWaiting::ProviderFails(reason),
            None => WhyWaiting::NotProbed,
        })
    }

    async fn send(&mut self, numbers: BTreeSet<PlanNumber>, backoffs: &mut Backoffs) {
        let mut due = Vec::new();
        for number in numbers {
            let plan = self.plans.get(number);
            if let Some(reason) = backoffs.held_back_by(&plan.name, clock::now()) {
                self.results.insert(plan.name.clone(), reason);
            } else {
                due.push(plan);
            }
        }
        for record in self.session.run_all(due).await {
            backoffs.note(&record.probe, record.reason, record.started_at.0);
            self.results.insert(record.probe.clone(), record.reason);
            self.records.push(record);
        }
    }

    fn next_to_try(&self, job: &JobProbes) -> Option<PlanNumber> {
        if self.would_be_served(job) {
            return None;
        }
        self.within_reach(job)
            .into_iter()
            .find(|number| self.result(*number).is_none())
    }

    fn would_be_served(&self, job: &JobProbes) -> bool {
        let has_passed = |number| self.result(number).is_some_and(Reason::opens_gates);
        job.own.is_none() || self.within_reach(job).into_iter().any(has_passed)
    }

    /// Gives the providers that a job's call would come to, in order.
    fn within_reach(&self, job: &JobProbes) -> Vec<PlanNumber> {
        let mut numbers = Vec::from_iter(job.own);
        numbers.extend(&job.fallbacks_of_guard);
        if job.ends_a_hang || self.own_result(job) != Some(Reason::Deadline) {
            numbers.extend(&job.fallbacks_of_hermes);
        }
        numbers
    }

    fn own_result(&self, job: &JobProbes) -> Option<Reason> {
        self.result(job.own?)
    }

    fn result(&self, number: PlanNumber) -> Option<Reason> {
        self.results.get(&self.plans.get(number).name).copied()
    }
}
