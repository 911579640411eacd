//! A job is re-run once its provider passes at the jobs' size, or a fallback does that the job would reach.

use std::collections::{BTreeMap, HashMap};

use hermes::jobs::{self, CronJob};
use hermes::{Settings, check, guard};
use model::policy::healing::Memory;
use model::provider::Provider;
use model::reason::Reason;
use model::record::Record;
use warden::clock;

use crate::context::Context;
use crate::plan::Plan;
use crate::planner::Planner;
use crate::session::Session;
use crate::workflows::hermes::probing;

/// These are the probes of every provider that a job could turn to. They are planned before it is known which are needed.
#[derive(Default)]
pub struct Ways {
    /// The key is a plan's name.
    plans: BTreeMap<String, Plan>,
    /// The key is a job's id.
    by_job: HashMap<String, Result<Way, String>>,
}

/// Each of these is the name of a plan.
#[derive(Default)]
struct Way {
    /// A script job has none.
    own: Option<String>,
    of_guard: Vec<String>,
    of_hermes: Vec<String>,
    /// Hermes gives up on a silent provider in time to ask its fallbacks.
    ends_a_hang: bool,
}

/// This sends each probe once at most, and none that is backing off.
pub struct Prober<'a> {
    session: &'a Session<'a>,
    ways: &'a Ways,
    results: HashMap<&'a str, Reason>,
    pub records: Vec<Record>,
}

impl Ways {
    /// A home that cannot be read has none, and the survey says why.
    pub fn plan(context: &Context, planner: &mut Planner) -> Self {
        let mut ways = Self::default();
        let (Ok(settings), Ok(jobs)) =
            (Settings::load(&context.hermes), jobs::read(&context.hermes))
        else {
            return ways;
        };
        for job in jobs.iter().filter(|job| job.is_active()) {
            let way = ways.way_of(planner, &settings, job);
            ways.by_job.insert(job.id.clone(), way);
        }
        ways
    }

    pub fn count(&self) -> usize {
        self.plans.len()
    }

    fn way_of(
        &mut self,
        planner: &mut Planner,
        settings: &Settings,
        job: &CronJob,
    ) -> Result<Way, String> {
        if job.is_script() {
            return Ok(Way::default());
        }
        let route = settings.route_of(job);
        let provider = probing::provider_on(settings, &route).map_err(|why| why.to_string())?;
        let of_guard = match guard::guard_of(settings, job) {
            Some(_) => probing::fallbacks_of_guard(planner, &provider.name),
            None => Vec::new(),
        };
        let mut plan_for = |provider: &Provider| self.add(planner, provider);
        Ok(Way {
            own: Some(plan_for(&provider)),
            of_guard: of_guard.iter().map(&mut plan_for).collect(),
            of_hermes: settings
                .fallbacks_of(job)
                .iter()
                .map(&mut plan_for)
                .collect(),
            ends_a_hang: guard::guard_of(settings, job).is_some()
                || check::ends_a_hang(settings, &route),
        })
    }

    fn add(&mut self, planner: &mut Planner, provider: &Provider) -> String {
        let name = probing::probe_name(provider);
        self.plans
            .entry(name.clone())
            .or_insert_with(|| probing::plan_for_provider(planner, provider));
        name
    }
}

impl<'a> Prober<'a> {
    pub fn new(session: &'a Session<'a>, ways: &'a Ways) -> Self {
        Self {
            session,
            ways,
            results: HashMap::new(),
            records: Vec::new(),
        }
    }

    /// Probes the jobs' own providers side by side, and then the fallbacks of those that did not pass.
    pub async fn probe_for(&mut self, job_ids: &[&str], memory: &mut Memory) {
        let ways = self.ways;
        let needed: Vec<_> = job_ids
            .iter()
            .filter_map(|id| ways.by_job.get(*id)?.as_ref().ok())
            .collect();
        self.send(
            needed.iter().filter_map(|way| way.own.as_ref()).collect(),
            memory,
        )
        .await;
        loop {
            let unanswered = needed.iter().filter(|way| !self.is_open(way));
            let next_untried = |way: &&'a Way| {
                self.fallbacks_of(way)
                    .find(|name| !self.results.contains_key(name.as_str()))
            };
            let names: Vec<_> = unanswered.filter_map(next_untried).collect();
            if names.is_empty() || self.session.is_interrupted() {
                return;
            }
            self.send(names, memory).await;
        }
    }

    /// Says why a job cannot be re-run yet, if it cannot.
    pub fn obstacle(&self, job_id: &str) -> Option<String> {
        match self.ways.by_job.get(job_id) {
            None => Some("it is new since this step began".to_owned()),
            Some(Err(why)) => Some(format!("its provider cannot be probed: {why}")),
            Some(Ok(way)) if self.is_open(way) => None,
            Some(Ok(way)) => Some(match self.own_result(way) {
                Some(Reason::Blocked) => {
                    "a probe would pass its provider's tokens_per_day".to_owned()
                }
                Some(reason) => format!("its provider does not pass yet ({reason})"),
                None => "its provider was not probed".to_owned(),
            }),
        }
    }

    async fn send(&mut self, names: Vec<&'a String>, memory: &mut Memory) {
        let mut plans = BTreeMap::new();
        for name in names {
            match memory.backing_off(name, clock::now()) {
                Some(reason) => drop(self.results.insert(name, reason)),
                None => drop(plans.insert(name.as_str(), &self.ways.plans[name])),
            }
        }
        for record in self.session.run_all(plans.values().copied()).await {
            memory.note_probe(&record.probe, record.reason, record.started_at.0);
            if let Some((name, _)) = plans.get_key_value(record.probe.as_str()) {
                self.results.insert(name, record.reason);
            }
            self.records.push(record);
        }
    }

    fn own_result(&self, way: &Way) -> Option<Reason> {
        self.results.get(way.own.as_deref()?).copied()
    }

    fn fallbacks_of(&self, way: &'a Way) -> impl Iterator<Item = &'a String> + use<'a> {
        let is_reached = way.ends_a_hang || self.own_result(way) != Some(Reason::Deadline);
        way.of_guard
            .iter()
            .chain(way.of_hermes.iter().filter(move |_| is_reached))
    }

    fn is_open(&self, way: &'a Way) -> bool {
        let has_passed = |name: &String| {
            self.results
                .get(name.as_str())
                .is_some_and(|reason| reason.opens_gates())
        };
        way.own.as_ref().is_none_or(has_passed) || self.fallbacks_of(way).any(has_passed)
    }
}
