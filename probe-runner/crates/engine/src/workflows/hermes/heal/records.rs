//! Each of Hermes's runs becomes one record, under its job's name.

use std::path::Path;

use hermes::heal::{Activity, RunReport, Survey, Usage};
use model::details::Healing;
use model::kind::Kind;
use model::metrics::Metric;
use model::name;
use model::policy::advice::complete as complete_advice;
use model::policy::healing::WhyLeft;
use model::reason::Reason;
use model::record::{Attempt, Record, Role, Skips};
use model::time::{self, Time};
use model::watch::{Aim, Source, Watch, WatchKey};
use probes::resolve::{aim_at_place, narrowed};
use store::ActiveJobs;
use warden::id;

use super::advice;
use super::review::ReviewedRun;
use crate::config::Config;
use crate::context::Context;

/// Each step is recorded under this name, with the state of the scheduler and of the guard.
pub const STEP_NAME: &str = "hermes-heal";

/// This writes the records of one home.
pub struct JobRecords<'a> {
    pub context: &'a Context,
    pub config: &'a Config,
    pub folder: &'a str,
}

/// This is a record that is yet to be written, if its id is new.
pub struct Entry<'a> {
    pub id: String,
    pub run: &'a ReviewedRun<'a>,
    /// Its run has a record already, which is outdated.
    pub is_restatement: bool,
}

impl JobRecords<'_> {
    /// Gives the records that a run may be owed. Only the first that is new is to be written.
    pub fn entries_for<'r>(&self, run: &'r ReviewedRun<'r>) -> Vec<Entry<'r>> {
        let report = run.report;
        // A slot's time moves with the schedule, and would give it a new id.
        let at = if report.occurrence.is_slot() {
            0
        } else {
            report.started
        };
        let key = format!("{} {}", self.folder, report.key);
        let mut entries = Vec::new();
        if !run.is_known_recorded {
            entries.push(Entry {
                id: id::of(at, &key),
                run,
                is_restatement: false,
            });
        }
        if run.is_outdated {
            let key = format!("{key} as {}, awaited: {}", run.job_name, run.awaits_rerun());
            entries.push(Entry {
                id: id::of(at, &key),
                run,
                is_restatement: true,
            });
        }
        entries
    }

    pub fn record(&self, entry: &Entry) -> Record {
        let run = entry.run;
        let report = run.report;
        let name = self.name_for(&run.job_name);
        let mut record = Record::begin(entry.id.clone(), &name, Kind::HERMES_JOB, report.started);
        record.conclude(report.finding.clone());
        record.process = None;
        record.duration_ms = time::between(report.started, report.ended).as_millis() as u64;
        if !entry.is_restatement {
            record.attempts = attempts_of(report, record.duration_ms);
            count_tokens(report, &mut record);
        }
        record.advice = advice::about(run, &self.context.hermes, Path::new(self.folder));
        complete_advice(&mut record, false, &self.context.own_flags);
        record.watch = Some(self.watch_of(run, &name));

        let details = &mut record.details;
        details.add_evidence("job_id", report.job_id.as_str());
        details.provider = report.own.as_ref().map(|own| own.provider.clone());
        details.model = report.own.as_ref().and_then(|own| own.model.clone());
        details.healing = Healing {
            is_rerun: run.is_rerun,
            awaits_rerun: run.awaits_rerun(),
            needs_person: run.why_left().map(ToString::to_string),
            is_restated: entry.is_restatement,
        };
        record
    }

    /// A job that has just failed its last run counts for this one step, so that its failure is told as one.
    pub fn active_jobs(&self, survey: &Survey, entries: &[Entry]) -> ActiveJobs {
        let mut watches = Vec::new();
        for job in &survey.jobs {
            if job.activity == Activity::Active {
                watches.push(self.key_of(&job.name, &job.id));
            }
        }
        for Entry { run, .. } in entries {
            if run.why_left() == Some(&WhyLeft::Unscheduled) && !run.is_muted() {
                watches.push(self.key_of(&run.job_name, &run.report.job_id));
            }
        }
        ActiveJobs {
            config: self.config.identity(),
            definition: self.aim_of("").definition,
            watches,
            at: survey.taken_at,
        }
    }

    fn watch_of(&self, run: &ReviewedRun, name: &str) -> Watch {
        let report = run.report;
        let table = [&run.job_name, &report.job_id]
            .into_iter()
            .find(|key| self.config.jobs.contains_key(*key));
        let mut watch = self.config.watch(table.map_or(name, String::as_str));
        watch.aim = Some(Aim {
            provider: report.blamed.clone(),
            ..self.aim_of(&report.job_id)
        });
        watch.configured = run.activity() == Activity::Active;
        watch.settled = true;
        watch.muted |= run.is_muted();
        watch
    }

    fn key_of(&self, job_name: &str, job_id: &str) -> WatchKey {
        WatchKey {
            name: self.name_for(job_name),
            aim: Some(self.aim_of(job_id).id),
        }
    }

    /// Hermes allows any name, also that of a probe which the job runs.
    fn name_for(&self, job_name: &str) -> String {
        let name = name::nearest_to(job_name);
        let is_taken = self.config.has_probe(&name)
            || self.config.one_offs().contains(&name)
            || name == STEP_NAME;
        if is_taken {
            name::nearest_to(&format!("Hermes job {name}"))
        } else {
            name
        }
    }

    /// Its address is the job's id, which tells two jobs of one name apart.
    fn aim_of(&self, job_id: &str) -> Aim {
        let of_home = narrowed(aim_at_place("", Source::Hermes), self.folder);
        Aim {
            id: narrowed(of_home.clone(), job_id).id,
            address: job_id.to_owned(),
            ..of_home
        }
    }
}

fn count_tokens(run: &RunReport, record: &mut Record) {
    let usages = || run.own.iter().chain(&run.fallback);
    if usages().all(|usage| usage.tokens() == 0) {
        return;
    }
    let sum = |count: fn(&Usage) -> u64| usages().map(count).fold(0, u64::saturating_add);
    let metrics = &mut record.metrics;
    metrics.set(Metric::PromptTokens, sum(|usage| usage.prompt_tokens));
    metrics.set(Metric::OutputTokens, sum(|usage| usage.output_tokens));
}

/// Hermes's calls move no breaker, since the log does not give each one's result.
fn attempts_of(run: &RunReport, duration_ms: u64) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for (usage, number) in run.own.iter().chain(&run.fallback).zip(1..) {
        let was_left = number == 1 && run.fallback.is_some();
        attempts.push(Attempt {
            attempt: number,
            role: Role::Main,
            reason: match run.finding.reason {
                _ if was_left => Reason::Fallback,
                Reason::Fallback => Reason::Ok,
                reason => reason,
            },
            started_at: Time(run.started),
            timeout_ms: None,
            duration_ms,
            provider: Some(usage.provider.clone()),
            model: usage.model.clone(),
            origin: usage.origin.clone(),
            provider_request_id: None,
            client_request_id: None,
            prompt_chars: None,
            tokens_per_day: None,
            tokens: Some(usage.tokens()),
            retry_after_ms: None,
            skips: Skips::BOTH,
        });
    }
    attempts
}
