//! The Hermes jobs that one provider has failed are told together, by what is to become of them.

use model::policy::incidents::{Condition, Notice};
use model::reason::Reason;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use model::time::{self, Millis};
use warden::clock;

use super::news::{Development, Item, News};

/// A longer line could be cut, and lose names.
const MOST_NAMES_IN_LINE: usize = 12;

pub fn lines(news: &News, jobs: &[&Item]) -> Vec<String> {
    let Some(since) = jobs.iter().map(|job| job.since).min() else {
        return Vec::new();
    };
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    let mut by_name = jobs.to_vec();
    by_name.sort_by_key(|job| &job.name);
    for job in by_name {
        let heading = heading_for(job);
        match groups.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, names)) => names.push(label(job, jobs)),
            None => groups.push((heading, vec![label(job, jobs)])),
        }
    }
    let mut lines = vec![headline(news, jobs, since)];
    for (heading, names) in groups {
        for names in names.chunks(MOST_NAMES_IN_LINE) {
            lines.push(format!("{heading}: {}", names.join(", ")));
        }
    }
    lines
}

fn headline(news: &News, jobs: &[&Item], since: Millis) -> String {
    let failing: Vec<_> = jobs
        .iter()
        .copied()
        .filter(|job| job.event != Development::Recovery)
        .collect();
    let subject = subject_of(news, &failing);
    let trouble = trouble_of(&failing, since);
    match news.notice {
        _ if failing.is_empty() => outcome(news, jobs, since),
        Notice::Alert if news.condition == Condition::Flapping => {
            format!(
                "FLAPPING {subject}, so it is told only once a day until it settles{}",
                last_cause(jobs)
            )
        }
        Notice::Alert => format!("FAILING {subject} {trouble}"),
        Notice::Change => format!("NOW FAILING {subject} {trouble}"),
        Notice::Reminder if failing.len() == jobs.len() => {
            format!("STILL FAILING {subject} {trouble}")
        }
        Notice::Reminder | Notice::End => outcome(news, jobs, since),
    }
}

/// An outcome speaks of the jobs and not of their provider, since they may have completed on a fallback.
fn outcome(news: &News, jobs: &[&Item], since: Millis) -> String {
    let subject = subject_of(news, jobs);
    let trouble = trouble_of(jobs, since);
    if jobs.iter().all(|job| job.event == Development::Unchecked) {
        return format!("NO LONGER CHECKED {subject}");
    }
    let passes = jobs.iter().filter_map(|job| job.pass.as_ref());
    let Some(last_passed) = passes.clone().map(Record::ended_at).max() else {
        return format!("NOT PASSED {subject} {trouble}");
    };
    let lasted = human::duration(time::between(since, last_passed));
    let recovery = format!("RECOVERED {} of {subject} after {lasted}", passes.count());
    if news.was_told {
        recovery
    } else {
        format!("{recovery} of trouble {trouble}")
    }
}

fn subject_of(news: &News, jobs: &[&Item]) -> String {
    let provider = plain(news.provider.as_deref().unwrap_or_default());
    format!("{} on {provider}", human::plural(jobs.len(), "Hermes job"))
}

fn trouble_of(jobs: &[&Item], since: Millis) -> String {
    format!("since {}{}", clock::local_text(since), last_cause(jobs))
}

fn last_cause(jobs: &[&Item]) -> String {
    let failures = jobs.iter().filter_map(|job| job.failure.as_ref());
    failures
        .max_by_key(|record| record.ended_at())
        .map_or_default(|record| format!(": {}: {}", record.reason, plain(&record.summary)))
}

/// A headline has one cause, and a bad key must not hide behind it.
fn label(job: &Item, jobs: &[&Item]) -> String {
    let reason = job
        .failure
        .as_ref()
        .filter(|_| job.pass.is_none())
        .map(|record| record.reason);
    let is_shared = |reason| {
        jobs.iter()
            .filter_map(|job| job.failure.as_ref())
            .all(|record| record.reason == reason)
    };
    match reason {
        Some(reason) if !is_shared(reason) => plain(&format!("{} ({reason})", job.name)),
        Some(_) | None => plain(&job.name),
    }
}

fn heading_for(job: &Item) -> String {
    match job.event {
        Development::Recovery => heading_for_pass(job.pass.as_ref()),
        Development::Unchecked => {
            "Never completed, and since paused, renamed or removed".to_owned()
        }
        Development::Lifted => "Failed again for another cause".to_owned(),
        _ if job.pass.is_some() => "Passing for now".to_owned(),
        Development::Alert | Development::Reminder | Development::Pending => {
            heading_for_failure(job.failure.as_ref())
        }
    }
}

fn heading_for_pass(pass: Option<&Record>) -> String {
    let heading = if pass.is_some_and(|pass| pass.details.healing.is_rerun) {
        "Re-run and completed"
    } else {
        "Completed on a later run"
    };
    if pass.is_some_and(|pass| pass.reason == Reason::Fallback) {
        format!("{heading}, but on a fallback")
    } else {
        heading.to_owned()
    }
}

fn heading_for_failure(failure: Option<&Record>) -> String {
    failure
        .and_then(repair_of)
        .unwrap_or_else(|| "Failed".to_owned())
}

/// Says what is to become of a Hermes job's failure, if `heal` has decided that.
pub fn repair_of(failure: &Record) -> Option<String> {
    let healing = &failure.details.healing;
    match &healing.needs_person {
        Some(why) => Some(format!("Needs a person, since {}", plain(why))),
        None => healing.awaits_rerun.then(|| "To be re-run".to_owned()),
    }
}
