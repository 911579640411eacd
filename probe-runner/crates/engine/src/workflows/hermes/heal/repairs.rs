//! A survey and the memory of earlier steps together say what is to be recorded, and what is to become of each failure.

use std::collections::HashMap;

use hermes::heal::{Decision, JobReport, Occurrence, RunReport, Survey};
use model::details::Healing;
use model::policy::healing::{JobMemory, MOST_TRIES, Memory, Standing};
use model::reason::Reason;
use model::time::{self, Millis};

use super::records::Circumstances;

/// A job and the ledger date the end of one run this much apart at most.
const SAME_END: Millis = 60_000;

/// This is a run, with what is known of it from earlier steps.
pub struct Case<'a> {
    pub run: &'a RunReport,
    /// There is none if it has been deleted.
    pub job: Option<&'a JobReport>,
    pub job_name: String,
    pub is_rerun: bool,
    /// It is not known to be recorded.
    pub may_be_new: bool,
    /// Only a failure that no later run has followed has one.
    pub prospect: Option<Prospect>,
    is_history: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Prospect {
    Ready,
    UnderWay { holds_place: bool },
    NeedsPerson(String),
}

/// Brings the memory of each job up to date, and gives the cases in the order in which their runs ended.
pub fn review<'a>(survey: &'a Survey, memory: &mut Memory) -> Vec<Case<'a>> {
    let now = survey.taken_at;
    let is_first_step = memory.recorded_through.is_none();
    let jobs: HashMap<_, _> = survey
        .jobs
        .iter()
        .map(|job| (job.id.as_str(), job))
        .collect();
    for job in &survey.jobs {
        let remembered = memory.jobs.entry(job.id.clone()).or_default();
        remembered.name.clone_from(&job.name);
        remembered.note_schedule((!job.is_paused).then_some(&job.schedule), now);
    }
    let mut cases = Vec::new();
    for run in &survey.runs {
        let remembered = memory.jobs.entry(run.job_id.clone()).or_default();
        // A slot from before we saw the job on its present schedule may never have been one.
        if run.occurrence == Occurrence::SkippedSlot && run.started < remembered.on_schedule_since {
            continue;
        }
        cases.push(Case::of(
            run,
            jobs.get(run.job_id.as_str()).copied(),
            remembered,
            is_first_step,
            now,
        ));
    }
    let is_named = |id: &String| {
        jobs.contains_key(id.as_str()) || survey.runs.iter().any(|run| run.job_id == *id)
    };
    memory.jobs.retain(|id, _| is_named(id));
    cases
}

impl<'a> Case<'a> {
    fn of(
        run: &'a RunReport,
        job: Option<&'a JobReport>,
        remembered: &mut JobMemory,
        is_first_step: bool,
        now: Millis,
    ) -> Self {
        let is_rerun = !run.occurrence.is_slot()
            && run
                .previous
                .as_ref()
                .is_some_and(|failed| remembered.has_tried_after(failed));
        let is_recorded = run.is_remembered
            && remembered
                .last_recorded
                .is_some_and(|ended| ended + SAME_END >= run.ended);
        if run.occurrence == Occurrence::EndedRun {
            remembered.last_recorded = remembered.last_recorded.max(Some(run.ended));
        }
        if run.finding.reason.succeeded() {
            remembered.note_pass(run.started);
        }
        let prospect = run.decision.as_ref().map(|decision| match decision {
            Decision::Leave(why) => Prospect::NeedsPerson(why.clone()),
            Decision::Rerun => {
                match remembered.standing(&run.key, job.is_some_and(|job| job.is_busy), now) {
                    Standing::Ready => Prospect::Ready,
                    Standing::UnderWay { holds_place } => Prospect::UnderWay { holds_place },
                    Standing::OutOfTries => {
                        Prospect::NeedsPerson(format!("it has been re-run {MOST_TRIES} times"))
                    }
                }
            }
        });
        // A dead owner may be found long after a later run has passed.
        let is_stale = is_first_step
            || run.finding.reason == Reason::Zombie
            || time::between(run.ended, now) > time::DAY;
        let name = Some(&remembered.name)
            .filter(|name| !name.is_empty())
            .unwrap_or(&run.job_id);
        Self {
            job_name: name.clone(),
            may_be_new: !is_recorded,
            is_history: prospect.is_none() && is_stale,
            run,
            job,
            is_rerun,
            prospect,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.job.is_some_and(|job| job.is_paused)
    }

    pub fn circumstances(&self) -> Circumstances<'_> {
        Circumstances {
            job_name: &self.job_name,
            is_job_active: self.job.is_some() && !self.is_paused(),
            is_muted: self.is_history || self.is_paused(),
            healing: Healing {
                is_rerun: self.is_rerun,
                awaits_rerun: matches!(
                    self.prospect,
                    Some(Prospect::Ready | Prospect::UnderWay { .. })
                ),
                needs_person: match &self.prospect {
                    Some(Prospect::NeedsPerson(why)) => Some(why.clone()),
                    _ => None,
                },
            },
        }
    }
}
