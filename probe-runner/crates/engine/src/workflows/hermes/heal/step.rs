//! A step surveys, records and tells before it probes, since a provider that hangs takes minutes to show it.

use std::collections::HashSet;
use std::time::Duration;

use hermes::heal::{Repeat, Survey};
use model::finding::Finding;
use model::policy::healing::Memory;
use model::reason::Reason;
use model::text::errors::with_causes;
use model::text::human;
use model::time::{self, DAY};
use probes::kinds::hermes_cron::{Inquirer, Question, READ_LIMIT};
use serde::de::DeserializeOwned;
use store::Store;
use warden::clock;

use super::outcome::{Fate, JobOutcome, Outcome};
use super::providers::{Prober, Ways};
use super::records::Scribe;
use super::repairs::{self, Case, Prospect};
use super::request::Request;
use crate::context::GeneralMistake;
use crate::plan::Plan;
use crate::session::Session;
use crate::workflows::hermes::consent::Consent;
use crate::workflows::hermes::error::Error;

/// Each survey reaches this far behind the last, for a run whose end was written while that was being taken.
const OVERLAP: Duration = Duration::from_mins(10);
const WHOLE_LEDGER: Duration = DAY.saturating_mul(3650);
const BATCH_IS_FULL: &str = "the batch is full";

pub struct Step<'a> {
    pub session: &'a Session<'a>,
    pub request: &'a Request,
    pub plan: &'a Plan<()>,
    pub inquirer: &'a Inquirer,
    pub ways: &'a Ways,
    pub scribe: &'a Scribe<'a>,
}

impl Step<'_> {
    /// `mistake` is one in our own configuration that keeps anything from being judged.
    pub async fn take(&self, mistake: Option<String>) -> Result<Outcome, Error> {
        let outcome = match mistake {
            Some(mistake) => Err(GeneralMistake(mistake).into()),
            None => self.try_to_take().await,
        };
        if let Err(error) = &outcome
            && !self.session.is_interrupted()
        {
            let finding = Finding::new(Reason::ProbeError, with_causes(error));
            self.session.runner.record_as(self.plan, finding).await;
        }
        outcome
    }

    async fn try_to_take(&self) -> Result<Outcome, Error> {
        let mut memory = self.recall().await?;
        let period = memory.recorded_through.map_or(WHOLE_LEDGER, |through| {
            time::distance(through, clock::now()) + OVERLAP
        });
        let survey: Survey = self.ask(Question::Survey { period }).await?;
        let cases = repairs::review(&survey, &mut memory);
        let new_ids = self.ids_not_recorded(&cases).await?;
        let is_new = |case: &Case| new_ids.contains(&self.scribe.id_of(case.run));
        let mut outcome = Outcome {
            jobs: survey.jobs.len(),
            recorded: new_ids.len(),
            ..Outcome::default()
        };
        outcome.troubled = cases
            .iter()
            .filter_map(|case| outcome_of(case, is_new(case)))
            .collect();
        if self.request.consent == Consent::Given {
            let new_cases: Vec<_> = cases.iter().filter(|case| is_new(case)).collect();
            self.record(&survey, &new_cases, &mut memory).await?;
            self.repair(&survey, &cases, &mut memory, &mut outcome)
                .await?;
        }
        outcome.problems = survey.problems;
        outcome.next = survey.next;
        Ok(outcome)
    }

    async fn record(
        &self,
        survey: &Survey,
        cases: &[&Case<'_>],
        memory: &mut Memory,
    ) -> Result<(), Error> {
        for case in cases {
            self.session
                .record(&self.scribe.record(case.run, case.circumstances()));
        }
        self.session
            .runner
            .record_as(self.plan, verdict_on_home(survey, cases.len()))
            .await;
        self.session.recorder().commit().await;
        let active = self.scribe.active_jobs(&survey.jobs, survey.taken_at);
        self.in_store(move |store| store.write()?.note_active_jobs(&active))
            .await?;
        memory.recorded_through = Some(survey.taken_at);
        self.remember(memory).await?;
        self.session.tell_what_is_due().await;
        Ok(())
    }

    async fn repair(
        &self,
        survey: &Survey,
        cases: &[Case<'_>],
        memory: &mut Memory,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let held_places = cases
            .iter()
            .filter(|case| case.prospect == Some(Prospect::UnderWay { holds_place: true }))
            .count();
        let places = self.request.batch_size.get().saturating_sub(held_places);
        let mut candidates = Vec::new();
        for case in cases
            .iter()
            .filter(|case| case.prospect == Some(Prospect::Ready))
        {
            match obstacle_at_home(survey, case, places) {
                Some(why) => outcome.keep_waiting(&case.run.job_id, why),
                None => candidates.push(case.run),
            }
        }
        if candidates.is_empty() {
            return Ok(());
        }
        let mut prober = Prober::new(self.session, self.ways);
        let job_ids: Vec<_> = candidates.iter().map(|run| run.job_id.as_str()).collect();
        prober.probe_for(&job_ids, memory).await;
        let mut repeats = Vec::new();
        for run in candidates {
            match prober
                .obstacle(&run.job_id)
                .or_else(|| (repeats.len() == places).then(|| BATCH_IS_FULL.to_owned()))
            {
                Some(why) => outcome.keep_waiting(&run.job_id, &why),
                None => repeats.push(Repeat {
                    job_id: run.job_id.clone(),
                    run_key: run.key.clone(),
                }),
            }
        }
        outcome.probes = prober.records;
        for repeat in self.queue(repeats, memory).await? {
            outcome.note_queued(&repeat.job_id);
        }
        Ok(())
    }

    /// A try that could not be remembered is not made, since nothing would then limit them.
    async fn queue(
        &self,
        mut repeats: Vec<Repeat>,
        memory: &mut Memory,
    ) -> Result<Vec<Repeat>, Error> {
        if self.session.is_interrupted() {
            repeats.clear();
        }
        for Repeat { job_id, run_key } in &repeats {
            memory
                .jobs
                .entry(job_id.clone())
                .or_default()
                .note_try(run_key, clock::now());
        }
        self.remember(memory).await?;
        if repeats.is_empty() {
            return Ok(repeats);
        }
        let queued: Vec<Repeat> = self
            .ask(Question::Queue {
                repeats: repeats.clone(),
            })
            .await?;
        for Repeat { job_id, .. } in repeats.iter().filter(|repeat| !queued.contains(repeat)) {
            memory
                .jobs
                .entry(job_id.clone())
                .or_default()
                .take_back_try();
        }
        self.remember(memory).await?;
        Ok(queued)
    }

    async fn ids_not_recorded(&self, cases: &[Case<'_>]) -> Result<HashSet<String>, Error> {
        let ids: Vec<_> = cases
            .iter()
            .filter(|case| case.may_be_new)
            .map(|case| self.scribe.id_of(case.run))
            .collect();
        self.in_store(move |store| {
            let database = store.read()?;
            let mut new_ids = HashSet::new();
            for id in ids {
                if !database.has(&id)? {
                    new_ids.insert(id);
                }
            }
            Ok(new_ids)
        })
        .await
    }

    async fn recall(&self) -> Result<Memory, Error> {
        let home = self.scribe.home().to_owned();
        self.in_store(move |store| store.read()?.healing(&home))
            .await
    }

    async fn remember(&self, memory: &Memory) -> Result<(), Error> {
        let home = self.scribe.home().to_owned();
        let memory = memory.clone();
        self.in_store(move |store| store.write()?.set_healing(&home, &memory))
            .await
    }

    async fn in_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T, store::Error> + Send + 'static,
    ) -> Result<T, Error> {
        Ok(self.session.recorder().ask(work).await?)
    }

    async fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T, Error> {
        Ok(self
            .session
            .ask(&self.inquirer.work_for(question), READ_LIMIT)
            .await?)
    }
}

fn obstacle_at_home(survey: &Survey, case: &Case, places: usize) -> Option<&'static str> {
    if survey.is_scheduler_down {
        Some("Hermes's scheduler is down")
    } else if survey.is_guard_down && case.job.is_some_and(|job| job.is_guarded) {
        Some("the guard is down")
    } else {
        (places == 0).then_some(BATCH_IS_FULL)
    }
}

fn outcome_of(case: &Case, is_new: bool) -> Option<JobOutcome> {
    let finding = &case.run.finding;
    let (fate, why) = match case.prospect.as_ref().filter(|_| !case.is_paused()) {
        Some(Prospect::Ready) => (Fate::Waiting, None),
        Some(Prospect::UnderWay { .. }) => (Fate::Queued, None),
        Some(Prospect::NeedsPerson(why)) => (Fate::NeedsPerson, Some(why.clone())),
        None if is_new && case.is_rerun && finding.reason.succeeded() => (Fate::Repaired, None),
        None => return None,
    };
    Some(JobOutcome {
        job: case.job_name.clone(),
        job_id: case.run.job_id.clone(),
        reason: finding.reason,
        summary: finding.summary.clone(),
        is_news: is_new,
        fate,
        why,
    })
}

fn verdict_on_home(survey: &Survey, recorded: usize) -> Finding {
    let Some(first) = survey.problems.first() else {
        let summary = format!(
            "recorded {} of {}",
            human::plural(recorded, "run"),
            human::plural(survey.jobs.len(), "job")
        );
        return Finding::new(Reason::Ok, summary);
    };
    let summaries: Vec<_> = survey
        .problems
        .iter()
        .map(|problem| problem.summary.as_str())
        .collect();
    Finding {
        advice: survey
            .next
            .as_ref()
            .map(|next| format!("{}: {}", next.why, next.command)),
        ..Finding::new(first.reason, summaries.join("; "))
    }
}
