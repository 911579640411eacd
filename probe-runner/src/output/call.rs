//! `call` shows each unit's result under the unit's name, and then an account of them all.

use engine::workflows::call::{Account, Fate, UnitAccount};
use model::reason::Reason;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use probes::llm::call::Author;

use super::palette::Palette;
use super::text;

pub fn result(record: &Record, palette: Palette) -> String {
    let unit = record.details.unit.as_deref().unwrap_or_default();
    let mut titled = record.clone();
    titled.probe = format!("{} {unit}", record.probe);
    text::result(&titled, palette)
}

pub fn account(account: &Account) -> String {
    let mut lines = Vec::new();
    if account.is_complete() {
        lines.push(headline(account));
        lines.extend(notes(account));
    } else {
        lines.push(format!("Partial result: {}", headline(account)));
        lines.extend(account.units.iter().filter_map(done_line));
        lines.extend(account.units.iter().filter_map(left_line));
        lines.extend(notes(account));
        lines.push("Run the same command again to send only what is left.".to_owned());
    }
    let lines: Vec<_> = lines.iter().map(|line| plain(line)).collect();
    lines.join("\n")
}

fn headline(account: &Account) -> String {
    let fates = || account.units.iter().map(|unit| &unit.fate);
    let done = fates().filter(|fate| fate.is_done()).count();
    let all = human::plural(account.units.len(), "unit");
    match fates().filter(|fate| fate.is_skipped()).count() {
        0 => format!("{done} of {all} done"),
        skipped => format!("{done} of {all} done ({skipped} skipped as already finished)"),
    }
}

fn done_line(unit: &UnitAccount) -> Option<String> {
    let name = unit.input.display();
    unit.fate.is_done().then(|| format!("  done  {name}"))
}

fn left_line(unit: &UnitAccount) -> Option<String> {
    let why = match &unit.fate {
        Fate::Skipped | Fate::Answered(_) => return None,
        Fate::NotStarted => "not started".to_owned(),
        Fate::Unanswered(record) => why_unanswered(record),
    };
    Some(format!("  left  {}: {why}", unit.input.display()))
}

fn why_unanswered(record: &Record) -> String {
    let reason = record.reason;
    let mut attempts = record.attempts.iter();
    if reason == Reason::Blocked {
        format!("{reason}; {}", record.summary)
    } else if attempts.any(|attempt| may_be_too_large(attempt.reason)) {
        format!("{reason}; split it into smaller files")
    } else {
        reason.to_string()
    }
}

fn may_be_too_large(reason: Reason) -> bool {
    matches!(
        reason,
        Reason::Deadline | Reason::TooLarge | Reason::Truncated
    )
}

/// These say what "done" alone would hide.
fn notes(account: &Account) -> Vec<String> {
    let asked = account.asked.as_ref();
    let mut notes = Vec::new();
    for unit in &account.units {
        notes.extend(notes_on(unit, asked));
    }
    let mut units = account.units.iter();
    if let Some(asked) = asked
        && units.any(|unit| was_skipped_with_other_author(unit, Some(asked)))
    {
        notes.push(format!(
            "To ask {asked} for those, add --again, or give another --out."
        ));
    }
    notes
}

fn notes_on(unit: &UnitAccount, asked: Option<&Author>) -> Vec<String> {
    let name = unit.input.display();
    let mut notes = Vec::new();
    if was_skipped_with_other_author(unit, asked) {
        let author = match author_of(unit) {
            Some(author) => author.to_string(),
            None => "a provider that is not on record".to_owned(),
        };
        notes.push(format!("  note  {name} was answered by {author}"));
    }
    if unit.provenance.as_ref().is_some_and(|reply| reply.capped) {
        notes.push(format!("  note  {name} stopped at its output cap"));
    }
    if let Some(path) = &unit.reply_set_aside {
        let path = path.display();
        notes.push(format!("  note  {name}: the earlier reply is now {path}"));
    }
    notes
}

fn was_skipped_with_other_author(unit: &UnitAccount, asked: Option<&Author>) -> bool {
    unit.fate.is_skipped() && author_of(unit) != asked
}

fn author_of(unit: &UnitAccount) -> Option<&Author> {
    Some(&unit.provenance.as_ref()?.author)
}
