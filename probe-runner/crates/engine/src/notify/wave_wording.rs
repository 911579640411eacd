//! The Hermes jobs that one provider has failed are told together, by what is to become of them.

use model::policy::incidents::Notice;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use model::time;
use warden::clock;

use super::news::{Development, Item, News};

pub fn lines(news: &News, jobs: &[&Item]) -> Vec<String> {
    let Some(since) = jobs.iter().map(|job| job.since).min() else {
        return Vec::new();
    };
    let provider = plain(news.provider.as_deref().unwrap_or_default());
    let subject = format!("{} on {provider}", human::plural(jobs.len(), "Hermes job"));
    let last_failure = jobs
        .iter()
        .filter_map(|job| job.failure.as_ref())
        .max_by_key(|record| record.ended_at());
    let cause = last_failure
        .map(|record| format!(": {}: {}", record.reason, plain(&record.summary)))
        .unwrap_or_default();
    let since_text = clock::local_text(since);
    let passed_at = jobs
        .iter()
        .filter_map(|job| job.pass.as_ref())
        .map(Record::ended_at)
        .max();
    let lasted = human::duration(time::between(since, passed_at.unwrap_or_else(clock::now)));
    let headline = match news.notice {
        Notice::Alert => format!("FAILING {subject} since {since_text}{cause}"),
        Notice::Change => format!("NOW FAILING {subject} since {since_text}{cause}"),
        Notice::Reminder => format!("STILL FAILING {subject} since {since_text}{cause}"),
        Notice::End if jobs.iter().all(|job| job.event == Development::Unchecked) => {
            format!("NO LONGER CHECKED {subject}")
        }
        Notice::End if news.was_told => format!(
            "RECOVERED {provider} after {lasted}, having failed {}",
            human::plural(jobs.len(), "Hermes job")
        ),
        Notice::End => format!(
            "RECOVERED {provider} after {lasted}, having failed {} from {since_text}{cause}",
            human::plural(jobs.len(), "Hermes job")
        ),
    };
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    let mut by_name = jobs.to_vec();
    by_name.sort_by_key(|job| &job.name);
    for job in by_name {
        let heading = heading_for(job);
        match groups.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, names)) => names.push(plain(&job.name)),
            None => groups.push((heading, vec![plain(&job.name)])),
        }
    }
    let groups = groups
        .into_iter()
        .map(|(heading, names)| format!("{heading}: {}", names.join(", ")));
    std::iter::once(headline).chain(groups).collect()
}

fn heading_for(job: &Item) -> String {
    let details = job.latest().map(|record| &record.details);
    let needs_person = details.and_then(|details| details.healing.needs_person.as_ref());
    match (job.event, needs_person) {
        (Development::Recovery, _) if details.is_some_and(|details| details.healing.is_rerun) => {
            "Re-run and completed".to_owned()
        }
        (Development::Recovery, _) => "Completed on a later run".to_owned(),
        (Development::Unchecked, _) => "Paused or deleted since".to_owned(),
        (_, Some(why)) => format!("Needs a person, since {}", plain(why)),
        (_, None) if details.is_some_and(|details| details.healing.awaits_rerun) => {
            "To be re-run".to_owned()
        }
        (_, None) => "Failed".to_owned(),
    }
}
