//! One message holds everything that is due at one moment.

use std::collections::HashSet;
use std::fmt::Write;

use model::policy::incidents::{Condition, Notice};
use model::record::Record;
use model::text::cut;
use model::text::escape::plain;
use model::time::Time;
use serde_json::{Value, json};
use warden::{clock, id};

use super::news::{Item, News};
use super::wording;
use crate::services::{Content, Page};

const LONGEST_LINE: usize = 600;
const SHORTEST_LINE: usize = 70;
/// These bytes are kept for saying how many lines were left out.
const ROOM_FOR_COUNT: usize = 30;
const TEST: &str = "This is a test. Alerts will arrive here.";

/// `news` must not be empty, and the most urgent must come first.
pub fn about(news: &[News], longest_text: usize) -> Content {
    let most_urgent = &news[0];
    let lines: Vec<_> = in_order_of_telling(news)
        .into_iter()
        .flat_map(wording::lines)
        .collect();
    let next_steps = news
        .iter()
        .map(wording::next_steps)
        .find(|steps| !steps.is_empty())
        .unwrap_or_default();
    let text = text_of(&lines, &next_steps, longest_text);
    let items = news
        .iter()
        .flat_map(|news| news.items.iter().map(move |item| payload_of(news, item)));
    let has_ended = most_urgent.notice == Notice::End;
    Content {
        json: json!({ "event": most_urgent.event(), "host": host(), "text": text, "probes": items.collect::<Vec<_>>() }),
        page: Page {
            incident: most_urgent.incident.clone(),
            summary: lines[0].clone(),
            is_mild: most_urgent.condition == Condition::Warning,
            opens: !has_ended || !most_urgent.was_told,
            closes: has_ended,
        },
        text,
        host: host(),
        now: clock::now(),
    }
}

pub fn test() -> Content {
    let text = format!("{}\n{TEST}", title());
    Content {
        json: json!({ "event": "test", "host": host(), "text": text, "probes": [] }),
        page: Page {
            incident: id::new(),
            summary: TEST.to_owned(),
            is_mild: true,
            opens: true,
            closes: true,
        },
        text,
        host: host(),
        now: clock::now(),
    }
}

/// The most urgent comes first, except that the last word on a name must be the one that holds now.
fn in_order_of_telling(news: &[News]) -> Vec<&News> {
    let open = news.iter().filter(|news| news.notice != Notice::End);
    let in_trouble: HashSet<_> = open
        .flat_map(|news| &news.items)
        .map(|item| &item.name)
        .collect();
    let is_outdated = |news: &News| {
        news.notice == Notice::End
            && news
                .items
                .iter()
                .any(|item| in_trouble.contains(&item.name))
    };
    let mut ordered: Vec<_> = news.iter().collect();
    ordered.sort_by_cached_key(|news| !is_outdated(news));
    ordered
}

fn payload_of(news: &News, item: &Item) -> Value {
    json!({
        "event": item.event,
        "probe": item.name,
        "incident": news.incident,
        "condition": item.condition,
        "since": Time(item.since),
        "record": item.latest().map(Record::for_sharing),
    })
}

fn text_of(lines: &[String], next_steps: &[String], longest: usize) -> String {
    let other_bytes = title().len() + next_steps.first().map_or(0, String::len) + ROOM_FOR_COUNT;
    let room = room_for_each(lines, longest.saturating_sub(other_bytes));
    let mut text = title();
    for (index, line) in lines.iter().enumerate() {
        let line = cut::bytes_with_ellipsis(line, room);
        if text.len() + line.len() + ROOM_FOR_COUNT > longest {
            let _ = write!(text, "\nand {} more", lines.len() - index);
            return text;
        }
        let _ = write!(text, "\n{line}");
    }
    // A command that was cut short would not work as typed.
    for step in next_steps {
        if text.len() + step.len() < longest {
            let _ = write!(text, "\n{step}");
        }
    }
    text
}

/// The longest lines are cut first, so that every probe is named for as long as possible.
fn room_for_each(lines: &[String], mut bytes: usize) -> usize {
    let mut lengths: Vec<_> = lines.iter().map(|line| line.len() + 1).collect();
    lengths.sort_unstable();
    for (index, length) in lengths.iter().enumerate() {
        let share = bytes / (lengths.len() - index);
        if *length > share {
            return share.saturating_sub(1).clamp(SHORTEST_LINE, LONGEST_LINE);
        }
        bytes -= length;
    }
    LONGEST_LINE
}

fn title() -> String {
    format!("probe-runner on {}", host())
}

fn host() -> String {
    plain(
        &nix::unistd::gethostname()
            .unwrap_or_default()
            .to_string_lossy(),
    )
}
