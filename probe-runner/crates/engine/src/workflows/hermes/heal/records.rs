//! Each of Hermes's runs becomes one record, under its job's name.

use std::path::Path;

use hermes::heal::{JobReport, Occurrence, RunReport, Usage};
use model::details::Healing;
use model::kind::Kind;
use model::metrics::Metric;
use model::name;
use model::policy::advice;
use model::reason::Reason;
use model::record::{Attempt, Record, Role, Skips};
use model::text::escape::shell_line;
use model::time::{self, Millis, Time};
use model::watch::{Aim, Source, WatchKey};
use probes::resolve::{aim_at_place, narrowed};
use store::ActiveJobs;
use warden::id;

use crate::config::Config;
use crate::context::Context;

/// Each step is recorded under this name, with the state of the scheduler and of the guard.
pub const STEP_NAME: &str = "hermes-heal";

/// This writes the records of one home.
pub struct Scribe<'a> {
    context: &'a Context,
    config: &'a Config,
    folder: String,
}

/// The step knows this about a run, beyond what Hermes does.
pub struct Circumstances<'a> {
    pub job_name: &'a str,
    pub is_job_active: bool,
    /// Its failure is history, and pages nobody.
    pub is_muted: bool,
    pub healing: Healing,
}

impl<'a> Scribe<'a> {
    pub fn new(context: &'a Context, config: &'a Config, folder: String) -> Self {
        Self {
            context,
            config,
            folder,
        }
    }

    /// Tries are counted for each home, whichever configuration makes them.
    pub fn home(&self) -> &str {
        &self.folder
    }

    pub fn id_of(&self, run: &RunReport) -> String {
        // A slot's time moves with the schedule, and would give it a new id.
        let at = if run.occurrence.is_slot() {
            0
        } else {
            run.started
        };
        id::of(at, &format!("{} {}", self.folder, run.key))
    }

    pub fn record(&self, run: &RunReport, circumstances: Circumstances) -> Record {
        let name = self.name_for(circumstances.job_name);
        let mut record = Record::begin(self.id_of(run), &name, Kind::HERMES_JOB, run.started);
        record.conclude(run.finding.clone());
        record.process = None;
        record.duration_ms = time::between(run.started, run.ended).as_millis() as u64;
        record.attempts = attempts_of(run, record.duration_ms);
        let usages = || run.own.iter().chain(&run.fallback);
        if usages().any(|usage| usage.tokens() > 0) {
            let sum = |count: fn(&Usage) -> u64| usages().map(count).fold(0, u64::saturating_add);
            record
                .metrics
                .set(Metric::PromptTokens, sum(|usage| usage.prompt_tokens));
            record
                .metrics
                .set(Metric::OutputTokens, sum(|usage| usage.output_tokens));
        }
        record.advice = self.advice(run, &circumstances);
        advice::complete(&mut record, false, &self.context.own_flags);

        let details = &mut record.details;
        details.add_evidence("job_id", run.job_id.as_str());
        details.provider = run.own.as_ref().map(|own| own.provider.clone());
        details.model = run.own.as_ref().and_then(|own| own.model.clone());
        details.healing = circumstances.healing;

        let table = [circumstances.job_name, &run.job_id]
            .into_iter()
            .find(|key| self.config.jobs.contains_key(*key));
        let mut watch = self.config.watch(table.unwrap_or(&name));
        watch.aim = Some(Aim {
            provider: run.blamed.clone(),
            ..self.aim_of(&run.job_id)
        });
        watch.configured = circumstances.is_job_active;
        watch.settled = true;
        watch.muted |= circumstances.is_muted;
        record.watch = Some(watch);
        record
    }

    pub fn active_jobs(&self, jobs: &[JobReport], at: Millis) -> ActiveJobs {
        let key_of = |job: &JobReport| WatchKey {
            name: self.name_for(&job.name),
            aim: Some(self.aim_of(&job.id).id),
        };
        ActiveJobs {
            config: self.config.identity(),
            definition: self.aim_of("").definition,
            watches: jobs
                .iter()
                .filter(|job| !job.is_paused)
                .map(key_of)
                .collect(),
            at,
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

    fn aim_of(&self, job_id: &str) -> Aim {
        let of_home = narrowed(aim_at_place("", Source::Hermes), &self.folder);
        Aim {
            id: narrowed(of_home.clone(), job_id).id,
            ..of_home
        }
    }

    fn advice(&self, run: &RunReport, circumstances: &Circumstances) -> Option<String> {
        let command = |words: &[&str]| self.context.hermes.command(words);
        if run.finding.reason.succeeded() {
            return None;
        }
        Some(if circumstances.healing.awaits_rerun {
            "Nothing to type: it will be re-run once its provider passes.".to_owned()
        } else if run.occurrence != Occurrence::EndedRun {
            format!(
                "See what Hermes is doing: {}",
                command(&["hermes", "triage"])
            )
        } else if run.blamed.is_some() || run.finding.reason == Reason::Zombie {
            format!(
                "To re-run what needs a person, once that is safe: {}",
                command(&["hermes", "rerun", "--wait", "2h", "--yes"])
            )
        } else {
            let outputs = Path::new(&self.folder)
                .join("cron/output")
                .join(&run.job_id);
            format!(
                "Read its output: {}",
                shell_line(["ls", "-t", &outputs.to_string_lossy()])
            )
        })
    }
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
