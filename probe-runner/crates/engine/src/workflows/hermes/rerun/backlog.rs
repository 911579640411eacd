//! The backlog holds the jobs that wait for their turn. Those that fail meanwhile join it.

use std::collections::HashSet;

use hermes::jobs::{self, CronJob};
use hermes::rerun::{Reach, WhySkipped, eligibility, eligibility_unnamed, has_had_trouble};
use hermes::{ProviderRoute, Snapshot};

use super::request::Request;
use super::steps::Narrator;

/// A script job has no route.
pub type Route = Option<ProviderRoute>;

pub struct Backlog<'a> {
    request: &'a Request,
    waiting: Vec<(Route, CronJob)>,
    /// Each job is run again once at most.
    taken: HashSet<String>,
}

impl<'a> Backlog<'a> {
    /// Also says why each job that is in trouble, or was asked for, is left out.
    pub fn choose(
        snapshot: &Snapshot,
        request: &'a Request,
        narrator: &mut Narrator,
    ) -> Result<Self, hermes::Error> {
        let mut backlog = Self {
            request,
            waiting: Vec::new(),
            taken: HashSet::new(),
        };
        for job in jobs::select(&snapshot.jobs, &request.jobs)? {
            if let Err(why) = backlog.take(snapshot, job, narrator)
                && (request.names_jobs() || has_had_trouble(snapshot, job))
            {
                narrator.skipped(job, &why);
            }
        }
        Ok(backlog)
    }

    pub fn take_new_failures(&mut self, snapshot: &Snapshot, narrator: &mut Narrator) {
        // A job that was named may have been deleted since.
        for job in jobs::select(&snapshot.jobs, &self.request.jobs).unwrap_or_default() {
            if !self.taken.contains(&job.id) {
                let _ = self.take(snapshot, job, narrator);
            }
        }
    }

    pub fn jobs_taken(&self) -> usize {
        self.taken.len()
    }

    pub fn next_route(&self) -> Option<Route> {
        self.waiting.first().map(|(route, _)| route.clone())
    }

    /// Takes out the first `count` jobs on a route.
    pub fn remove(&mut self, route: &Route, count: usize) -> Vec<CronJob> {
        let on_route = self.waiting.extract_if(.., |(own, _)| own == route);
        on_route.take(count).map(|(_, job)| job).collect()
    }

    fn take(
        &mut self,
        snapshot: &Snapshot,
        job: &CronJob,
        narrator: &mut Narrator,
    ) -> Result<(), WhySkipped> {
        let judge = if self.request.names_jobs() {
            eligibility
        } else {
            eligibility_unnamed
        };
        let failure = judge(snapshot, job, self.request.scope)?;
        narrator.planned(job, &failure, Reach::of_last_run(snapshot, job));
        self.taken.insert(job.id.clone());
        self.waiting.push((route_of(snapshot, job), job.clone()));
        Ok(())
    }
}

pub fn route_of(snapshot: &Snapshot, job: &CronJob) -> Route {
    (!job.is_script()).then(|| snapshot.settings.route_of(job))
}
