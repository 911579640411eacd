//! The probes of every provider that a job could turn to are planned before it is known which are needed.

use std::collections::HashMap;

use hermes::jobs::{self, CronJob};
use hermes::{Settings, check, guard};
use model::finding::Failure;
use model::provider::Provider;

use crate::attempts::over_ceiling;
use crate::context::Context;
use crate::plan::Plan;
use crate::planner::Planner;
use crate::workflows::hermes::probing::{self, Unprobeable};

/// This is a plan's place in the list.
pub type PlanNumber = usize;

#[derive(Default)]
pub struct ProbePlans {
    plans: Vec<Plan>,
    /// The key is a probe's usual name and its provider's address, since a job may pin another.
    numbers: HashMap<(String, Option<String>), PlanNumber>,
    /// The key is a job's id. The error says why no probe could ever pass for that job.
    by_job: HashMap<String, Result<JobProbes, String>>,
}

#[derive(Default)]
pub struct JobProbes {
    /// A script job has none.
    pub own: Option<PlanNumber>,
    pub fallbacks_of_guard: Vec<PlanNumber>,
    pub fallbacks_of_hermes: Vec<PlanNumber>,
    /// Hermes gives up on a silent provider in time to ask its fallbacks.
    pub ends_a_hang: bool,
}

impl ProbePlans {
    /// A home that cannot be read has none, and the survey says why.
    pub fn plan(context: &Context, planner: &mut Planner) -> Self {
        let mut plans = Self::default();
        let Ok(settings) = Settings::load(&context.hermes) else {
            return plans;
        };
        let jobs = jobs::read(&context.hermes).unwrap_or_default();
        for job in jobs.iter().filter(|job| job.is_active()) {
            let probes = plans
                .plan_for(planner, &settings, job)
                .map_err(|why| planner.resolver.redactor.line(&why.to_string()));
            plans.by_job.insert(job.id.clone(), probes);
        }
        plans
    }

    pub fn count(&self) -> usize {
        self.plans.len()
    }

    pub fn get(&self, number: PlanNumber) -> &Plan {
        &self.plans[number]
    }

    pub fn of_job(&self, job_id: &str) -> Option<&JobProbes> {
        self.by_job.get(job_id)?.as_ref().ok()
    }

    pub fn why_unprobeable(&self, job_id: &str) -> Option<&String> {
        self.by_job.get(job_id)?.as_ref().err()
    }

    fn plan_for(
        &mut self,
        planner: &mut Planner,
        settings: &Settings,
        job: &CronJob,
    ) -> Result<JobProbes, Unprobeable> {
        if job.is_script() {
            return Ok(JobProbes::default());
        }
        let route = settings.route_of(job);
        let provider = probing::provider_on(settings, &route)?;
        let is_guarded = guard::guard_of(settings, job).is_some();
        let of_guard = if is_guarded {
            probing::fallbacks_of_guard(planner, &provider.name)
        } else {
            Vec::new()
        };
        let own = self.add(planner, &provider);
        let fallbacks_of_guard = self.add_all(planner, &of_guard);
        let fallbacks_of_hermes = self.add_all(planner, &settings.fallbacks_of(job));

        let mut fallbacks = fallbacks_of_guard.iter().chain(&fallbacks_of_hermes);
        if let Some(failure) = self.lasting_obstacle(own)
            && fallbacks.all(|number| self.lasting_obstacle(*number).is_some())
        {
            return Err(failure.into());
        }
        Ok(JobProbes {
            own: Some(own),
            fallbacks_of_guard,
            fallbacks_of_hermes,
            ends_a_hang: is_guarded || check::ends_a_hang(settings, &route),
        })
    }

    fn add_all(&mut self, planner: &mut Planner, providers: &[Provider]) -> Vec<PlanNumber> {
        providers
            .iter()
            .map(|provider| self.add(planner, provider))
            .collect()
    }

    fn add(&mut self, planner: &mut Planner, provider: &Provider) -> PlanNumber {
        let name = probing::probe_name(provider);
        let key = (name.clone(), provider.settings.base_url.clone());
        if let Some(number) = self.numbers.get(&key) {
            return *number;
        }
        let mut plan = probing::plan_for_provider(planner, provider);
        // Results and back-offs go by name.
        let namesakes = self
            .numbers
            .keys()
            .filter(|(other, _)| *other == name)
            .count();
        if namesakes > 0 {
            plan.name = format!("{name}:{}", namesakes + 1);
        }
        let number = self.plans.len();
        self.plans.push(plan);
        self.numbers.insert(key, number);
        number
    }

    /// No waiting mends a missing key, or a ceiling that is below one probe.
    fn lasting_obstacle(&self, number: PlanNumber) -> Option<Failure> {
        let plan = &self.plans[number];
        let over_any_ceiling = || over_ceiling(plan.recipe.targets[0].provider.as_ref()?, 0);
        plan.failure().cloned().or_else(over_any_ceiling)
    }
}
