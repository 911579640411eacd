//! News is put into words here.

use model::policy::incidents::{Condition, Notice};
use model::reason::Reason;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use model::time;
use model::watch::{Aim, Source};
use warden::clock;

use super::news::{Development, Item, News};
use super::wave_wording;

const MOST_STEPS: usize = 4;

/// Gives a line for each principal of an incident, and one for all that only suffer from it.
pub fn lines(news: &News) -> Vec<String> {
    if news.condition == Condition::Offline {
        return vec![offline_line(news)];
    }
    let (wave, others): (Vec<_>, Vec<_>) = news
        .items
        .iter()
        .partition(|item| item.is_hermes_job && news.provider.is_some());
    let (principals, followers): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|item| item.is_principal);
    let mut lines = wave_wording::lines(news, &wave);
    lines.extend(principals.iter().map(|item| line(news, item)));
    for (events, opening) in [
        (
            &[Development::Alert, Development::Reminder][..],
            "It has also hit",
        ),
        (&[Development::Recovery], "Passing again"),
        (
            &[Development::Pending],
            "It also hit these, which have not passed since",
        ),
    ] {
        let chosen = followers
            .iter()
            .copied()
            .filter(|item| events.contains(&item.event));
        let names = names_of(chosen);
        if !names.is_empty() {
            lines.push(format!("{opening}: {names}"));
        }
    }
    lines
}

/// The jobs of a wave that need a person may each need another command.
pub fn next_steps(news: &News) -> Vec<String> {
    let unrepaired = news.items.iter().filter(|item| item.pass.is_none());
    let mut failures: Vec<_> = unrepaired
        .filter_map(|item| item.failure.as_ref())
        .filter(|record| news.provider.is_some() && record.details.healing.needs_person.is_some())
        .collect();
    if failures.is_empty() && news.notice != Notice::End {
        failures.extend(&news.items[0].failure);
    }
    let mut steps = Vec::new();
    for advice in failures
        .iter()
        .filter_map(|record| record.advice.as_deref()?.lines().next())
    {
        let step = format!("Next: {}", plain(advice));
        if steps.len() < MOST_STEPS && !steps.contains(&step) {
            steps.push(step);
        }
    }
    steps
}

pub fn headline(news: &News, item: &Item) -> String {
    let name = label(item);
    let since = clock::local_text(item.since);
    let headline = match item.event {
        Development::Alert if news.notice == Notice::Change => {
            format!("NOW {}", trouble(item, &name, &since))
        }
        Development::Alert => trouble(item, &name, &since),
        Development::Reminder => format!("STILL {}", trouble(item, &name, &since)),
        Development::Recovery => recovery(news, item, &name, &since),
        Development::Lifted => format!("NO LONGER {} {name}", condition_word(item)),
        Development::Unchecked => format!("NO LONGER CHECKED {name}, in trouble since {since}"),
        Development::Pending => format!("NOT PASSED {name} since {since}"),
    };
    match item.fallback_tokens {
        0 => headline,
        tokens => format!(
            "{headline} (fallbacks have cost {} tokens)",
            human::count(tokens)
        ),
    }
}

fn line(news: &News, item: &Item) -> String {
    let mut headline = headline(news, item);
    let is_unrepaired = news.notice != Notice::End && item.pass.is_none();
    if is_unrepaired && let Some(repair) = item.failure.as_ref().and_then(wave_wording::repair_of) {
        headline = format!("{headline}. {repair}");
    }
    let is_cause_news = news.notice != Notice::End || !news.was_told;
    let warned = item.pass.as_ref().filter(|pass| pass.reason != Reason::Ok);
    match item.failure.as_ref().filter(|_| is_cause_news).or(warned) {
        Some(record) => format!("{headline}: {}: {}", record.reason, plain(&record.cause())),
        None => headline,
    }
}

fn trouble(item: &Item, name: &str, since: &str) -> String {
    let word = condition_word(item);
    match item.condition {
        Condition::Overdue => format!("{word} {name}, with no run ended since {since}"),
        Condition::Flapping => {
            format!("{word} {name}, so it is told only once a day until it settles")
        }
        Condition::Intermittent => format!("{word} {name}, failing on and off since {since}"),
        Condition::Warning | Condition::Offline | Condition::Failing => {
            format!("{word} {name} since {since}")
        }
    }
}

fn recovery(news: &News, item: &Item, name: &str, since: &str) -> String {
    let passed_at = item
        .pass
        .as_ref()
        .map_or(item.since, |pass| pass.started_at.0);
    let lasted = human::duration(time::between(item.since, passed_at));
    match item.condition {
        _ if !news.was_told => format!(
            "RECOVERED {name} after {lasted} of trouble from {since}, which was not told then"
        ),
        Condition::Flapping | Condition::Intermittent => {
            format!("RECOVERED {name}, which has settled after {lasted}")
        }
        _ => format!("RECOVERED {name} after {lasted}"),
    }
}

fn condition_word(item: &Item) -> String {
    let word = match item.condition {
        Condition::Overdue => "overdue",
        Condition::Offline => "offline",
        Condition::Flapping => "flapping",
        Condition::Intermittent => "intermittent",
        Condition::Warning => "degraded",
        Condition::Failing => item
            .failure
            .as_ref()
            .map_or("failing", |record| record.status.name()),
    };
    word.to_uppercase()
}

fn offline_line(news: &News) -> String {
    let names = names_of(news.items.iter());
    let since = news
        .items
        .iter()
        .map(|item| item.since)
        .min()
        .unwrap_or_default();
    let since = clock::local_text(since);
    match news.notice {
        Notice::End => format!(
            "NO LONGER OFFLINE: this machine had no network from {since}, so it could not check {names}"
        ),
        Notice::Reminder => {
            format!("STILL OFFLINE since {since}, so this machine cannot check {names}")
        }
        Notice::Alert | Notice::Change => format!(
            "OFFLINE since {since}: this machine has no network, so it cannot check {names}"
        ),
    }
}

fn names_of<'a>(items: impl Iterator<Item = &'a Item>) -> String {
    items.map(label).collect::<Vec<_>>().join(", ")
}

/// A name is given its aim where it may have had another.
fn label(item: &Item) -> String {
    let record: Option<&Record> = item.failure.as_ref().or(item.pass.as_ref());
    let aim = record.and_then(|record| record.watch.as_ref()?.aim.as_ref());
    let may_have_had_another = |aim: &&Aim| match aim.source {
        Source::File => item.event == Development::Unchecked,
        Source::Caller | Source::Override | Source::Client => true,
        Source::Hermes => false,
    };
    match aim
        .filter(|aim| aim.has_address())
        .filter(may_have_had_another)
    {
        Some(aim) => plain(&format!("{} ({aim})", item.name)),
        None => plain(&item.name),
    }
}
