//! The jobs that share a provider are queued a batch at a time, and the first obstacle stops the rest of them.

use std::collections::BTreeMap;

use hermes::ProviderRoute;
use hermes::jobs::CronJob;
use hermes::rerun;
use model::finding::Finding;
use model::reason::Reason;

use super::backlog::{Backlog, Route};
use super::following::follow;

use super::provider_gate::ProviderGate;
use super::request::Request;
use super::steps::{Narrator, Step};
use crate::plan::Plan;
use crate::session::Session;
use crate::workflows::hermes::home_reader::HomeReader;
use crate::workflows::hermes::probing::Unprobeable;

/// The probe of a route must pass before each batch on it.
pub type Probes = BTreeMap<ProviderRoute, Result<Plan, Unprobeable>>;

pub struct BatchRunner<'a> {
    session: &'a Session<'a>,
    request: &'a Request,
    reader: HomeReader<'a>,
    gate: ProviderGate<'a>,
}

impl<'a> BatchRunner<'a> {
    pub fn new(session: &'a Session<'a>, request: &'a Request, reader: HomeReader<'a>) -> Self {
        Self {
            session,
            request,
            reader,
            gate: ProviderGate::new(session, request),
        }
    }

    pub async fn run_all(
        &mut self,
        backlog: &mut Backlog<'_>,
        probes: &Probes,
        narrator: &mut Narrator<'_>,
    ) -> Result<(), hermes::Error> {
        while let Some(route) = backlog.next_route() {
            let obstacle = self.obstacle(&route, probes, narrator).await;
            self.take_new_failures(backlog, narrator);
            if let Some(obstacle) = obstacle {
                for job in backlog.remove(&route, usize::MAX) {
                    narrator.not_run(&job, &obstacle);
                }
                continue;
            }
            self.run_batch(&backlog.remove(&route, self.request.batch_size), narrator)
                .await?;
            if !self.request.follows_runs {
                break;
            }
            self.take_new_failures(backlog, narrator);
        }
        Ok(())
    }

    /// A home that cannot be read just now is reported by the next batch.
    fn take_new_failures(&mut self, backlog: &mut Backlog, narrator: &mut Narrator) {
        if !self.session.is_interrupted()
            && let Ok(snapshot) = self.reader.read()
        {
            backlog.take_new_failures(&snapshot, narrator);
        }
    }

    async fn obstacle(
        &mut self,
        route: &Route,
        probes: &Probes,
        narrator: &mut Narrator<'_>,
    ) -> Option<Finding> {
        if self.session.is_interrupted() {
            return Some(Finding::new(
                Reason::Interrupted,
                "we stopped before its turn",
            ));
        }
        let summary = match probes.get(route.as_ref().filter(|_| self.request.probes_providers)?) {
            Some(Ok(probe)) => return self.gate.obstacle(probe, narrator).await,
            Some(Err(why)) => format!("{why}; --skip-probe re-runs it untested"),
            None => "its provider or model changed while we waited; run this again".to_owned(),
        };
        Some(Finding::new(Reason::Config, summary))
    }

    async fn run_batch(
        &mut self,
        jobs: &[CronJob],
        narrator: &mut Narrator<'_>,
    ) -> Result<(), hermes::Error> {
        let home = self.reader.home;
        let jobs: Vec<_> = jobs.iter().collect();
        let batch = rerun::queue(home, || self.reader.read(), &jobs, self.request.scope)?;
        for skipped in &batch.skipped {
            narrator.skipped(&skipped.job, &skipped.why);
        }
        narrator.tell(Step::Queued(batch.queued.len()));
        if self.request.follows_runs {
            follow(self.session, &mut self.reader, batch.queued, narrator).await;
        } else {
            for queued in &batch.queued {
                narrator.left_due(&queued.job);
            }
        }
        Ok(())
    }
}
