//! `breaker` shows the state of each breaker, or their log.

use engine::breakers::BreakerEvent;
use engine::overview::BreakerState;
use model::policy::breaker::State;
use model::reason::Status;
use model::text::escape::plain;
use model::text::human;

use super::local_clock::LocalClock;
use super::palette::Palette;
use super::phrases::{NO_VALUE, join_lines, or_no_value, percent};
use super::table::{self, Cell};

const NO_BREAKERS: &str =
    "No breakers: no job has a `breaker` table, and no provider has had a request.\n";

/// A breaker is coloured as a probe with this status would be.
pub fn severity(state: State) -> Status {
    match state {
        State::Closed => Status::Ok,
        State::HalfOpen => Status::Degraded,
        State::Open => Status::Failing,
    }
}

pub fn states(breakers: &[BreakerState], palette: Palette, clock: &LocalClock) -> String {
    if breakers.is_empty() {
        return NO_BREAKERS.to_owned();
    }
    let headings = [
        "BREAKER", "STATE", "JOB", "SINCE", "RUNS", "SUCCESS", "FAILURE", "COOLDOWN", "CAUSE",
    ];
    let rows = breakers.iter().map(|breaker| state_row(breaker, clock));
    let table = table::render(headings, rows, palette);
    let to_fix = breakers.iter().filter(|breaker| !breaker.to_fix.is_empty());
    table + &join_lines(to_fix.map(to_fix_line))
}

fn state_row(breaker: &BreakerState, clock: &LocalClock) -> [Cell; 9] {
    let since = breaker.since.map(|since| clock.date_and_time(since));
    let cooldown = match breaker.state {
        State::Open => human::milliseconds(breaker.cooldown_left_ms),
        State::Closed | State::HalfOpen => NO_VALUE.to_owned(),
    };
    [
        Cell::from(breaker.label()),
        Cell::coloured(severity(breaker.state), breaker.state.name()),
        Cell::from(or_no_value(breaker.activity)),
        Cell::from(or_no_value(since)),
        Cell::from(breaker.runs.to_string()),
        Cell::from(percent(breaker.success_rate)),
        Cell::from(percent(breaker.failure_rate)),
        Cell::from(cooldown),
        Cell::from(breaker.cause.as_deref().unwrap_or_default()),
    ]
}

fn to_fix_line(breaker: &BreakerState) -> String {
    let name = plain(&breaker.label());
    let counts: Vec<_> = breaker
        .to_fix
        .iter()
        .map(|(reason, count)| format!("{count} {reason}"))
        .collect();
    let counts = counts.join(", ");
    format!("To fix, counted on neither side: {name}: {counts}")
}

pub fn log(events: &[BreakerEvent], palette: Palette, clock: &LocalClock) -> String {
    let rows = events.iter().map(|event| log_row(event, clock));
    table::render(["WHEN", "BREAKER", "EVENT", "DETAIL"], rows, palette)
}

fn log_row(event: &BreakerEvent, clock: &LocalClock) -> [Cell; 4] {
    [
        Cell::from(clock.date_and_time(event.at)),
        Cell::from(&event.breaker),
        Cell::from(&event.event),
        Cell::from(&event.detail),
    ]
}
