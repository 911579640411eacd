//! The closing account of a `call`: what is done, who answered it, and what is left.

use std::collections::HashMap;

use model::reason::Reason;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use probes::llm::call::Author;

use super::unit::{self, Unit};

pub struct Account {
    pub text: String,
    pub is_complete: bool,
}

pub fn give(units: &[Unit], records: &[Record], asked: Option<&Author>) -> Account {
    let by_unit: HashMap<_, _> = records
        .iter()
        .map(|record| (unit::name_in(record), record))
        .collect();
    let mut done = Vec::new();
    let mut left = Vec::new();
    for unit in units {
        match by_unit.get(unit.input.to_string_lossy().as_ref()) {
            Some(record) if record.reason.succeeded() => done.push(unit),
            Some(record) => left.push(format!(
                "  left  {}: {}",
                unit.input.display(),
                why_left(record)
            )),
            None if unit.was_skipped.get() => done.push(unit),
            None => left.push(format!("  left  {}: not started", unit.input.display())),
        }
    }
    let mut headline = format!(
        "{} of {} done",
        done.len(),
        human::plural(units.len(), "unit")
    );
    let skipped = done.iter().filter(|unit| unit.was_skipped.get()).count();
    if skipped > 0 {
        headline += &format!(" ({skipped} skipped as already finished)");
    }
    let is_complete = left.is_empty();
    let mut lines = Vec::new();
    if is_complete {
        lines.push(headline);
    } else {
        lines.push(format!("Partial result: {headline}"));
        lines.extend(
            done.iter()
                .map(|unit| format!("  done  {}", unit.input.display())),
        );
        lines.extend(left);
    }
    lines.extend(notes(units, asked));
    if !is_complete {
        lines.push("Run the same command again to send only what is left.".to_owned());
    }
    Account {
        text: lines
            .iter()
            .map(|line| plain(line))
            .collect::<Vec<_>>()
            .join("\n"),
        is_complete,
    }
}

fn why_left(record: &Record) -> String {
    let is_too_big = |reason| {
        matches!(
            reason,
            Reason::Deadline | Reason::TooLarge | Reason::Truncated
        )
    };
    if record.reason == Reason::Blocked {
        format!("{}; {}", record.reason, record.summary)
    } else if record
        .attempts
        .iter()
        .any(|attempt| is_too_big(attempt.reason))
    {
        format!("{}; split it into smaller files", record.reason)
    } else {
        record.reason.to_string()
    }
}

/// What "done" alone would hide.
fn notes(units: &[Unit], asked: Option<&Author>) -> Vec<String> {
    let mut notes = Vec::new();
    let mut has_other_authors = false;
    for unit in units {
        let name = unit.input.display();
        let source = unit.source();
        let author = source.as_ref().map(|source| &source.author);
        if unit.was_skipped.get() && author != asked {
            let author = author.map_or(
                "a provider that is not on record".to_owned(),
                Author::to_string,
            );
            notes.push(format!("  note  {name} was answered by {author}"));
            has_other_authors = true;
        }
        if source.is_some_and(|source| source.capped) {
            notes.push(format!("  note  {name} stopped at its output cap"));
        }
        if unit.has_set_reply_aside.get() {
            notes.push(format!(
                "  note  {name}: the earlier reply is now {}",
                unit.previous_reply().display()
            ));
        }
    }
    if let Some(asked) = asked.filter(|_| has_other_authors) {
        notes.push(format!(
            "To ask {asked} for those, add --again, or give another --out."
        ));
    }
    notes
}
