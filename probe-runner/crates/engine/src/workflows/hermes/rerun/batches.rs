//! The jobs that share a provider are queued a batch at a time, and the first obstacle stops the rest of them.

use hermes::jobs::CronJob;
use hermes::rerun;
use model::finding::Finding;
use model::reason::Reason;

use super::following::follow;
use super::home_reader::HomeReader;
use super::provider_gate::ProviderGate;
use super::request::Request;
use super::steps::{Narrator, Step};
use crate::plan::Plan;
use crate::session::Session;
use crate::workflows::hermes::probing::Unprobeable;

/// These jobs use the same provider and model, or are all scripts.
pub struct Group<'a> {
    pub jobs: Vec<&'a CronJob>,
    /// This must pass before each batch. Scripts have no probe, and the request may waive it.
    pub probe: Option<Result<Plan, Unprobeable>>,
}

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

    pub async fn run_group(
        &mut self,
        group: &Group<'_>,
        narrator: &mut Narrator<'_>,
    ) -> Result<(), hermes::Error> {
        let mut left = &group.jobs[..];
        while !left.is_empty() {
            if let Some(obstacle) = self.obstacle(group, narrator).await {
                for job in left {
                    narrator.not_run(job, &obstacle);
                }
                break;
            }
            let (batch, later) = left.split_at(left.len().min(self.request.batch_size));
            self.run_batch(batch, narrator).await?;
            left = later;
        }
        Ok(())
    }

    async fn obstacle(
        &mut self,
        group: &Group<'_>,
        narrator: &mut Narrator<'_>,
    ) -> Option<Finding> {
        if self.session.is_interrupted() {
            return Some(Finding::new(
                Reason::Interrupted,
                "we stopped before its turn",
            ));
        }
        match group.probe.as_ref()? {
            Ok(probe) => self.gate.obstacle(probe, narrator).await,
            Err(why) => {
                let summary = format!("{why}; --skip-probe re-runs it untested");
                Some(Finding::new(Reason::Config, summary))
            }
        }
    }

    async fn run_batch(
        &mut self,
        jobs: &[&CronJob],
        narrator: &mut Narrator<'_>,
    ) -> Result<(), hermes::Error> {
        let home = self.reader.home;
        let batch = rerun::queue(home, || self.reader.read(), jobs, self.request.scope)?;
        for skipped in &batch.skipped {
            narrator.skipped(&skipped.job, &skipped.why);
        }
        narrator.tell(Step::Queued(batch.queued.len()));
        follow(self.session, &mut self.reader, batch.queued, narrator).await;
        Ok(())
    }
}
