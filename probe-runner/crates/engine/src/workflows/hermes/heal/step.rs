//! A step surveys, records and tells before it probes, since a provider that hangs takes minutes to show it.

use std::collections::HashSet;
use std::time::Duration;

use hermes::heal::Survey;
use model::finding::Finding;
use model::policy::healing::Memory;
use model::reason::Reason;
use model::text::errors::with_causes;
use model::text::human;
use model::time::{self, DAY};
use probes::kinds::hermes_cron::{Inquirer, Question, READ_LIMIT};
use warden::clock;

use super::bookkeeper::Bookkeeper;
use super::outcome::{JobOutcome, Outcome};
use super::probe_plans::ProbePlans;
use super::records::{Entry, JobRecords};
use super::repair::Repair;
use super::request::Request;
use super::review::{self, ReviewedRun};
use crate::context::GeneralMistake;
use crate::plan::Plan;
use crate::session::Session;
use crate::workflows::hermes::consent::Consent;
use crate::workflows::hermes::error::Error;

/// Each survey reaches this far behind the last, for a run whose end was written while that was being taken.
const OVERLAP: Duration = Duration::from_mins(10);
const WHOLE_LEDGER: Duration = DAY.saturating_mul(3650);

pub struct Step<'a> {
    pub session: &'a Session<'a>,
    pub request: &'a Request,
    /// The step itself is recorded as a run of this.
    pub own_plan: &'a Plan<()>,
    pub inquirer: &'a Inquirer,
    pub plans: &'a ProbePlans,
    pub records: &'a JobRecords<'a>,
    pub bookkeeper: &'a Bookkeeper<'a>,
}

impl Step<'_> {
    /// `mistake` is one in our own configuration that keeps anything from being judged.
    pub async fn take(&self, mistake: Option<String>) -> Result<Outcome, Error> {
        let result = match mistake {
            Some(mistake) => Err(GeneralMistake(mistake).into()),
            None => self.try_to_take().await,
        };
        // A pass is recorded last, so that a repair that fails each time does not recover each time too.
        let finding = match &result {
            Ok(outcome) => outcome.problems.is_empty().then(|| pass(outcome)),
            Err(error) => Some(Finding::new(Reason::ProbeError, with_causes(error))),
        };
        if let Some(finding) = finding
            && !self.session.is_interrupted()
        {
            self.record_self(finding).await;
        }
        result
    }

    async fn try_to_take(&self) -> Result<Outcome, Error> {
        let mut memory = self.bookkeeper.recall().await?;
        let survey = self.survey(&memory).await?;
        let runs = review::review(&survey, self.plans, &mut memory);
        let entries = self.new_entries(&runs).await?;
        let mut outcome = outcome_of(&survey, &runs, &entries);
        if self.request.consent == Consent::Given {
            self.record(&survey, &entries, &mut memory).await?;
            self.session.tell_what_is_due().await;
            self.repair()
                .make(&survey, &runs, &mut memory, &mut outcome)
                .await?;
        }
        outcome.problems = survey.problems;
        outcome.next = survey.next;
        Ok(outcome)
    }

    async fn survey(&self, memory: &Memory) -> Result<Survey, Error> {
        let period = match memory.recorded_through {
            Some(through) => time::distance(through, clock::now()) + OVERLAP,
            None => WHOLE_LEDGER,
        };
        let question = self.inquirer.work_for(Question::Survey { period });
        Ok(self.session.ask(&question, READ_LIMIT).await?)
    }

    async fn new_entries<'r>(&self, runs: &'r [ReviewedRun<'r>]) -> Result<Vec<Entry<'r>>, Error> {
        let mut entries: Vec<_> = runs
            .iter()
            .flat_map(|run| self.records.entries_for(run))
            .collect();
        let ids = entries.iter().map(|entry| entry.id.clone()).collect();
        let new_ids = self.bookkeeper.not_recorded(ids).await?;
        entries.retain(|entry| new_ids.contains(&entry.id));
        entries.dedup_by_key(|entry| &entry.run.report.key);
        Ok(entries)
    }

    /// What is wrong with the home comes first, since its advice must lead a message.
    async fn record(
        &self,
        survey: &Survey,
        entries: &[Entry<'_>],
        memory: &mut Memory,
    ) -> Result<(), Error> {
        if let Some(finding) = trouble_of_home(survey) {
            self.record_self(finding).await;
        }
        for entry in entries {
            self.session.record(&self.records.record(entry));
        }
        self.session.recorder().commit().await;
        let active = self.records.active_jobs(survey, entries);
        self.bookkeeper.note_active_jobs(active).await?;
        memory.recorded_through = Some(survey.taken_at);
        Ok(self.bookkeeper.remember(memory).await?)
    }

    async fn record_self(&self, finding: Finding) {
        self.session.runner.record_as(self.own_plan, finding).await;
    }

    fn repair(&self) -> Repair<'_> {
        Repair {
            session: self.session,
            inquirer: self.inquirer,
            bookkeeper: self.bookkeeper,
            plans: self.plans,
            batch_size: self.request.batch_size.get(),
        }
    }
}

fn outcome_of(survey: &Survey, runs: &[ReviewedRun], entries: &[Entry]) -> Outcome {
    let new_keys: HashSet<_> = entries.iter().map(|entry| &entry.run.report.key).collect();
    let mut troubled: Vec<JobOutcome> = Vec::new();
    for run in runs {
        let Some(job) = JobOutcome::of(run, new_keys.contains(&run.report.key)) else {
            continue;
        };
        match troubled.iter_mut().find(|known| known.job_id == job.job_id) {
            // A re-run makes a missed slot good too.
            Some(known) if run.report.occurrence.is_slot() && known.fate.is_awaited() => {}
            Some(known) => *known = job,
            None => troubled.push(job),
        }
    }
    Outcome {
        jobs: survey.jobs.len(),
        recorded: entries.iter().filter(|entry| !entry.is_restatement).count(),
        troubled,
        ..Outcome::default()
    }
}

fn pass(outcome: &Outcome) -> Finding {
    let summary = format!(
        "recorded {} of {}",
        human::plural(outcome.recorded, "run"),
        human::plural(outcome.jobs, "job")
    );
    Finding::new(Reason::Ok, summary)
}

fn trouble_of_home(survey: &Survey) -> Option<Finding> {
    let reason = survey.problems.first()?.reason;
    let summaries: Vec<_> = survey
        .problems
        .iter()
        .map(|problem| problem.summary.as_str())
        .collect();
    Some(Finding {
        advice: survey
            .next
            .as_ref()
            .map(|next| format!("{}: {}", next.why, next.command)),
        ..Finding::new(reason, summaries.join("; "))
    })
}
