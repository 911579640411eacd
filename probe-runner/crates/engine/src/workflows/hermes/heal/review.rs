//! A survey and the memory of earlier steps together say what is to be recorded, and what is to become of each failure.

use std::collections::{HashMap, HashSet};

use hermes::heal::{Activity, Decision, JobReport, Occurrence, RunReport, Survey};
use hermes::jobs::NOTING_TAKES;
use model::policy::healing::{JobMemory, Memory, Prospect, WhyLeft};
use model::reason::Reason;
use model::time::{self, Millis};

use super::probe_plans::ProbePlans;

/// This is a run, with what is known of it from earlier steps.
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct ReviewedRun<'a> {
    pub report: &'a RunReport,
    /// There is none if it has been deleted.
    pub job: Option<&'a JobReport>,
    pub job_name: String,
    /// Only a failure that no later run has followed has one.
    pub prospect: Option<Prospect>,
    pub is_rerun: bool,
    /// It was recorded from a row that the ledger has since dropped.
    pub is_known_recorded: bool,
    /// Its record, if it has one, says nothing of the person that it now needs, or has another name.
    pub is_outdated: bool,
    /// It is too long past, or too well made good, to page anybody.
    is_history: bool,
}

struct Reviewer<'a> {
    plans: &'a ProbePlans,
    is_first_step: bool,
    now: Millis,
    /// These are the ids of the jobs whose names have changed since the last step.
    renamed: HashSet<&'a str>,
}

/// Brings the memory of each job up to date, and gives the runs in the order in which they ended.
pub fn review<'a>(
    survey: &'a Survey,
    plans: &ProbePlans,
    memory: &mut Memory,
) -> Vec<ReviewedRun<'a>> {
    let mut reviewer = Reviewer {
        renamed: HashSet::new(),
        plans,
        is_first_step: memory.recorded_through.is_none(),
        now: survey.taken_at,
    };
    let mut jobs = HashMap::new();
    for job in &survey.jobs {
        jobs.insert(job.id.as_str(), job);
        let remembered = memory.job(&job.id);
        if !remembered.name.is_empty() && remembered.name != job.name {
            reviewer.renamed.insert(&job.id);
        }
        remembered.name.clone_from(&job.name);
        let schedule = (job.activity == Activity::Active).then_some(job.schedule.as_str());
        remembered.note_schedule(schedule, survey.taken_at);
    }
    for (id, name) in &survey.former_names {
        memory.job(id).name.clone_from(name);
    }
    let mut runs = Vec::new();
    for report in &survey.runs {
        let remembered = memory.job(&report.job_id);
        // A slot from before we saw the job on its present schedule may never have been one.
        if report.occurrence == Occurrence::SkippedSlot
            && report.started < remembered.on_schedule_since
        {
            continue;
        }
        if report.occurrence == Occurrence::EndedRun && !report.finding.reason.succeeded() {
            remembered.note_failure(report.started);
        }
        let run = reviewer.review(
            report,
            jobs.get(report.job_id.as_str()).copied(),
            remembered,
        );
        run.note_in(remembered);
        runs.push(run);
    }
    let with_runs: HashSet<_> = survey.runs.iter().map(|run| run.job_id.as_str()).collect();
    memory
        .jobs
        .retain(|id, _| jobs.contains_key(id.as_str()) || with_runs.contains(id.as_str()));
    runs
}

impl Reviewer<'_> {
    fn review<'a>(
        &self,
        report: &'a RunReport,
        job: Option<&'a JobReport>,
        remembered: &JobMemory,
    ) -> ReviewedRun<'a> {
        let prospect = self.prospect_of(report, job, remembered);
        let why_left = prospect.as_ref().and_then(Prospect::why_left);
        let follows_a_try = report
            .previous
            .as_ref()
            .is_some_and(|failed| remembered.has_tried_after(failed));
        let is_same_end = |recorded: Millis| recorded + time::millis(NOTING_TAKES) >= report.ended;
        let is_newly_left = why_left.is_some() && remembered.withheld.as_ref() == Some(&report.key);
        let is_renamed = prospect.is_some() && self.renamed.contains(report.job_id.as_str());
        let is_active = job.is_some_and(|job| job.activity == Activity::Active);
        let name = if remembered.name.is_empty() {
            &report.job_id
        } else {
            &remembered.name
        };
        ReviewedRun {
            job_name: name.clone(),
            is_rerun: follows_a_try && !report.occurrence.is_slot(),
            is_known_recorded: report.has_no_row
                && remembered.last_recorded.is_some_and(is_same_end),
            is_outdated: is_active && (is_newly_left || is_renamed),
            is_history: self.is_history(report, prospect.as_ref()),
            report,
            job,
            prospect,
        }
    }

    fn prospect_of(
        &self,
        report: &RunReport,
        job: Option<&JobReport>,
        remembered: &JobMemory,
    ) -> Option<Prospect> {
        if let Decision::Leave(why) = report.decision.as_ref()? {
            return Some(Prospect::NeedsPerson(why.clone()));
        }
        let is_busy = job.is_some_and(|job| job.is_busy);
        let prospect = remembered.prospect(&report.run_id, is_busy, self.now);
        match self.plans.why_unprobeable(&report.job_id) {
            Some(why) if prospect == Prospect::Waiting => {
                Some(Prospect::NeedsPerson(WhyLeft::Unprobeable(why.clone())))
            }
            _ => Some(prospect),
        }
    }

    fn is_history(&self, report: &RunReport, prospect: Option<&Prospect>) -> bool {
        let is_old = self.is_first_step || time::between(report.ended, self.now) > time::DAY;
        match prospect {
            // A dead owner may be found long after a later run has passed.
            None => is_old || report.finding.reason == Reason::Zombie,
            Some(Prospect::NeedsPerson(WhyLeft::Unscheduled)) => is_old,
            Some(_) => false,
        }
    }
}

impl ReviewedRun<'_> {
    pub fn activity(&self) -> Activity {
        self.job.map_or(Activity::Over, |job| job.activity)
    }

    pub fn is_muted(&self) -> bool {
        self.is_history || self.activity() == Activity::Paused
    }

    pub fn why_left(&self) -> Option<&WhyLeft> {
        self.prospect.as_ref()?.why_left()
    }

    pub fn awaits_rerun(&self) -> bool {
        self.prospect.is_some() && self.why_left().is_none()
    }

    fn note_in(&self, remembered: &mut JobMemory) {
        let report = self.report;
        if report.occurrence == Occurrence::EndedRun {
            remembered.last_recorded = remembered.last_recorded.max(Some(report.ended));
        }
        if report.finding.reason.succeeded() {
            remembered.note_pass(report.started);
        }
        let is_paused_failure = self.prospect.is_some() && self.activity() == Activity::Paused;
        if self.awaits_rerun() || is_paused_failure {
            remembered.withheld = Some(report.key.clone());
        } else if self.is_outdated {
            remembered.withheld = None;
        }
    }
}
