//! A person gets a row for each probe, then the day's spending and whatever holds work or alerts back.

use engine::overview::{BreakerState, Overview, ProbeState, Spending};
use model::policy::breaker::State;
use model::policy::incidents::Silence;
use model::reason::Status;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use model::time::Time;

use crate::output::local_clock::LocalClock;
use crate::output::palette::Palette;
use crate::output::phrases::{NO_VALUE, join_lines, join_sections, or_no_value};
use crate::output::table::{self, Cell};
use crate::output::{guard_use, job_use};

const LEGEND: &str = "recent, oldest first: · ok  ~ degraded  X failing  ? unknown";

pub fn text(overview: &Overview, palette: Palette, clock: &LocalClock) -> String {
    let headings = ["PROBE", "STATUS", "REASON", "LAST RUN", "RECENT", "SUMMARY"];
    let rows = overview.probes.iter().map(|probe| row(probe, clock));
    let table = table::render(headings, rows, palette);

    let mut notes = vec![palette.dim(LEGEND)];
    for spending in &overview.spending {
        notes.push(spending_line(spending));
    }
    for breaker in &overview.breakers {
        if breaker.state != State::Closed {
            notes.push(breaker_line(breaker));
        }
    }
    for (name, silence) in &overview.silences {
        notes.push(silence_line(name.as_deref(), silence, clock));
    }
    for trouble in &overview.channel_troubles {
        notes.push(format!(
            "Alerts may not reach {}: {}",
            trouble.channel,
            plain(&trouble.why)
        ));
    }
    for path in &overview.other_configurations {
        notes.push(format!(
            "The results of {} are left out; --config shows them",
            plain(path)
        ));
    }
    let guard = guard_use::table("GUARD, LAST 24H", &overview.guard, palette);
    let jobs = job_use::table("HERMES JOB, LAST 24H", &overview.hermes_jobs, palette);
    join_sections([table + &join_lines(notes), guard, jobs])
}

fn row(probe: &ProbeState, clock: &LocalClock) -> [Cell; 6] {
    let reason = probe.latest.as_ref().map(|record| record.reason);
    let recent: String = probe.recent.iter().copied().map(glyph).collect();
    [
        name_cell(probe),
        status_cell(probe),
        Cell::from(or_no_value(reason)),
        last_run_cell(probe, clock),
        Cell::from(recent),
        summary_cell(probe, clock),
    ]
}

fn name_cell(probe: &ProbeState) -> Cell {
    if probe.counts {
        Cell::from(probe.label())
    } else {
        Cell::from(format!("({})", probe.label()))
    }
}

fn status_cell(probe: &ProbeState) -> Cell {
    match probe.status() {
        _ if probe.is_unchecked => Cell::from("unchecked"),
        Some(status) => Cell::coloured(status, status_label(probe, status)),
        None => Cell::from(NO_VALUE),
    }
}

pub fn status_label(probe: &ProbeState, status: Status) -> &'static str {
    if probe.overdue {
        "overdue"
    } else {
        status.name()
    }
}

fn last_run_cell(probe: &ProbeState, clock: &LocalClock) -> Cell {
    match &probe.latest {
        Some(record) => Cell::from(clock.ago(record.started_at)),
        None => Cell::from("never"),
    }
}

fn summary_cell(probe: &ProbeState, clock: &LocalClock) -> Cell {
    let summary = probe.latest.as_ref().map_or_default(Record::cause);
    match probe.running_since {
        Some(since) => Cell::from(format!("running, started {}; {summary}", clock.ago(since))),
        None if probe.is_unchecked => {
            Cell::from(format!("no longer checked; {summary}").trim_end_matches("; "))
        }
        None => Cell::from(summary),
    }
}

/// The shapes differ, so that the strip reads without colour.
fn glyph(status: Status) -> char {
    match status {
        Status::Ok => '·',
        Status::Degraded => '~',
        Status::Failing => 'X',
        Status::Unknown => '?',
    }
}

pub fn spending_line(spending: &Spending) -> String {
    let spent = human::count(spending.tokens_24h);
    let amount = match spending.tokens_per_day {
        Some(ceiling) => format!("{spent} of {}", human::count(ceiling)),
        None => spent,
    };
    let provider = plain(&spending.provider);
    format!("Probes spent {amount} tokens on {provider} in the last 24h")
}

fn breaker_line(breaker: &BreakerState) -> String {
    let name = plain(&breaker.label());
    let cause = plain(breaker.cause.as_deref().unwrap_or_default());
    format!("The breaker of {name} is {}: {cause}", breaker.state)
}

fn silence_line(name: Option<&str>, silence: &Silence, clock: &LocalClock) -> String {
    let name = plain(name.unwrap_or("everything"));
    let until = clock.date_and_time(Time(silence.until));
    match &silence.reason {
        Some(reason) => format!(
            "Alerts for {name} are silenced until {until}: {}",
            plain(reason)
        ),
        None => format!("Alerts for {name} are silenced until {until}"),
    }
}
