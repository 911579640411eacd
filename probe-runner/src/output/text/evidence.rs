//! These lines stand under a record's headline, and say what was seen and what to do.

use model::reason::Reason;
use model::record::{Cleanup, Record};
use model::text::cut;
use model::text::escape::plain;
use probes::kinds::wechat_ban::ask as wechat;

use super::attempt::attempt_line;
use crate::output::palette::Palette;
use crate::output::phrases::join_lines;

const LAST_LINES: usize = 6;
const LONGEST_LINE: usize = 200;
const UNCONFIRMED_CLEANUP: &str =
    "  cleanup unconfirmed: some of its processes may still be running";

#[derive(Clone, Copy)]
pub enum OutputShown {
    /// Long lines are also cut short.
    LastLines,
    All,
}

pub fn evidence(record: &Record, shown: OutputShown, palette: Palette) -> String {
    let mut lines = vec![format!("  {}", plain(&record.summary))];
    if record.kind == wechat::KIND {
        lines.extend(wechat_lines(record));
    }
    if has_attempts_worth_listing(record) {
        for attempt in &record.attempts {
            lines.push(format!("  {}", attempt_line(attempt)));
        }
    }
    if let Some(phase) = phase_to_mention(record) {
        lines.push(format!("  killed while {}", plain(&phase)));
    }
    if let Some(process) = &record.process
        && process.cleanup == Cleanup::Unconfirmed
    {
        lines.push(UNCONFIRMED_CLEANUP.to_owned());
    }
    let output = &record.output;
    lines.extend(output_lines("stdout", &output.stdout, shown, palette));
    lines.extend(output_lines("stderr", &output.stderr, shown, palette));
    if let Some(advice) = &record.advice {
        lines.extend(advice_lines(advice, palette));
    }
    join_lines(lines)
}

/// Scripts grep for these, so they are not indented. A code of 0 that is not a pass gets both.
fn wechat_lines(record: &Record) -> Vec<String> {
    let error = format!("ERROR={}", record.reason);
    let Some(code) = wechat::Evidence::of(&record.details).ret else {
        return vec![error];
    };
    let mut lines = vec![format!("RET={code}")];
    if code == 0 && !record.reason.succeeded() {
        lines.push(error);
    }
    lines
}

/// A lone attempt adds nothing to the headline, unless it names a provider.
fn has_attempts_worth_listing(record: &Record) -> bool {
    let attempts = &record.attempts;
    attempts.len() > 1 || attempts.iter().any(|attempt| attempt.provider.is_some())
}

fn phase_to_mention(record: &Record) -> Option<String> {
    if !matches!(record.reason, Reason::Deadline | Reason::Slept) {
        return None;
    }
    let phase = record.details.phase.as_ref()?.to_string();
    // A stored record's summary may already name the phase. It is read here only so as not to say that twice.
    if record.summary.contains(&phase) {
        return None;
    }
    Some(phase)
}

fn output_lines(stream: &str, output: &str, shown: OutputShown, palette: Palette) -> Vec<String> {
    let margin = palette.dim(format_args!("{stream} |"));
    let quote = |line: &str| format!("  {margin} {}", plain(line));
    let lines = output.trim_end().lines();
    match shown {
        OutputShown::All => lines.map(quote).collect(),
        OutputShown::LastLines => {
            let earlier = lines.clone().count().saturating_sub(LAST_LINES);
            lines
                .skip(earlier)
                .map(|line| quote(&cut::chars_with_ellipsis(line, LONGEST_LINE)))
                .collect()
        }
    }
}

fn advice_lines(advice: &str, palette: Palette) -> Vec<String> {
    let mut advice = advice.lines().map(plain);
    let Some(first) = advice.next() else {
        return Vec::new();
    };
    let mut lines = vec![format!("  {}{first}", palette.bold("Next: "))];
    lines.extend(advice.map(|line| format!("  {line}")));
    lines
}
