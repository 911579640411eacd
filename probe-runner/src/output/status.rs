//! The overview, as text, JSON and metrics.

use engine::overview::{BreakerState, Overview, ProbeState, Spending};
use model::policy::breaker::State;
use model::reason::Status;
use model::text::escape::plain;
use model::text::human;
use serde_json::json;

use super::history::percent;
use super::prometheus::{self, gauge};
use super::table::{self, Cell};
use super::{LocalClock, Palette};

/// Shapes, so that the strip reads without colour.
pub fn glyph(status: Status) -> char {
    match status {
        Status::Ok => '·',
        Status::Degraded => '~',
        Status::Failing => 'X',
        Status::Unknown => '?',
    }
}

pub fn text(overview: &Overview, palette: Palette, clock: &LocalClock) -> String {
    let rows = overview.probes.iter().map(|probe| {
        let latest = probe.latest.as_ref();
        let running = probe
            .running_since
            .map(|since| format!("running, started {}; ", clock.ago(since)))
            .unwrap_or_default();
        [
            if probe.counts {
                probe.name.clone()
            } else {
                format!("({})", probe.name)
            }
            .into(),
            probe.status().map_or("-".into(), |status| {
                Cell::coloured(
                    status,
                    if probe.overdue {
                        "overdue"
                    } else {
                        status.name()
                    },
                )
            }),
            latest.map_or("-", |record| record.reason.name()).into(),
            latest
                .map_or("never".to_owned(), |record| clock.ago(record.started_at))
                .into(),
            probe
                .recent
                .iter()
                .copied()
                .map(glyph)
                .collect::<String>()
                .into(),
            format!("{running}{}", latest.map_or("", |record| &record.summary)).into(),
        ]
    });
    let mut text = table::render(
        ["PROBE", "STATUS", "REASON", "LAST RUN", "RECENT", "SUMMARY"],
        rows,
        palette,
    );
    text += &format!(
        "{}\n",
        palette.dim("recent, oldest first: · ok  ~ degraded  X failing  ? unknown")
    );
    for spending in &overview.spending {
        text += &format!("{}\n", plain(&spending_line(spending)));
    }
    for breaker in overview
        .breakers
        .iter()
        .filter(|breaker| breaker.state != State::Closed)
    {
        text += &format!(
            "{}\n",
            plain(&format!(
                "The breaker of {} is {}: {}",
                breaker.name,
                breaker.state,
                breaker.cause.as_deref().unwrap_or_default()
            ))
        );
    }
    text
}

pub fn spending_line(spending: &Spending) -> String {
    let ceiling = spending
        .tokens_per_day
        .map(|ceiling| format!(" of {}", human::count(ceiling)))
        .unwrap_or_default();
    format!(
        "Probes spent {}{ceiling} tokens on {} in the last 24h",
        human::count(spending.tokens_24h),
        spending.provider
    )
}

/// For each probe, its latest record with the fields of its present state added.
pub fn json_lines(overview: &Overview, clock: &LocalClock) -> String {
    let line = |probe: &ProbeState| {
        let mut line = probe.latest.as_ref().map_or(
            json!({ "probe": probe.name, "status": Status::Unknown, "reason": null }),
            |record| json!(record),
        );
        let attempts = probe.latest.iter().flat_map(|record| &record.attempts);
        let uses = |spending: &&Spending| {
            attempts
                .clone()
                .any(|attempt| attempt.provider.as_ref() == Some(&spending.provider))
        };
        line["age_ms"] = json!(
            probe
                .latest
                .as_ref()
                .map(|record| model::time::millis(clock.age(record.started_at)))
        );
        line["overdue"] = json!(probe.overdue);
        line["running_since"] = json!(probe.running_since);
        line["recent"] = json!(probe.recent);
        line["spending"] = json!(overview.spending.iter().filter(uses).collect::<Vec<_>>());
        format!("{line}\n")
    };
    overview.probes.iter().map(line).collect()
}

pub fn metrics(overview: &Overview) -> String {
    let counted = || overview.probes.iter().filter(|probe| probe.counts);
    let records: Vec<_> = counted().filter_map(|probe| probe.latest.clone()).collect();
    let overdue =
        counted().map(|probe| (vec![("probe", probe.name.as_str())], probe.overdue.into()));
    let open = overview.breakers.iter().map(|breaker| {
        (
            vec![("breaker", breaker.name.as_str())],
            (breaker.state == State::Open).into(),
        )
    });
    let spent = overview.spending.iter().map(|spending| {
        (
            vec![("provider", spending.provider.as_str())],
            spending.tokens_24h as f64,
        )
    });
    prometheus::render(&records)
        + &gauge(
            "overdue",
            "1 if the probe has not run for twice its interval.",
            overdue,
        )
        + &gauge("breaker_open", "1 while the breaker turns work away.", open)
        + &gauge(
            "spent_tokens",
            "What probes have spent in the last 24 hours.",
            spent,
        )
}

pub fn breaker_status(breaker: &BreakerState) -> Status {
    match breaker.state {
        State::Closed => Status::Ok,
        State::Open => Status::Failing,
        _ => Status::Degraded,
    }
}

pub fn breakers(breakers: &[BreakerState], palette: Palette, clock: &LocalClock) -> String {
    let rows = breakers.iter().map(|breaker| {
        [
            (&breaker.name).into(),
            Cell::coloured(breaker_status(breaker), breaker.state.name()),
            breaker
                .activity
                .map_or("-".to_owned(), |activity| activity.to_string())
                .into(),
            breaker
                .since
                .map_or("-".to_owned(), |since| clock.date_and_time(since))
                .into(),
            breaker.runs.to_string().into(),
            percent(breaker.success_rate).into(),
            percent(breaker.failure_rate).into(),
            if breaker.state == State::Open {
                human::milliseconds(breaker.cooldown_left_ms)
            } else {
                "-".to_owned()
            }
            .into(),
            breaker.cause.as_deref().unwrap_or_default().into(),
        ]
    });
    let mut text = table::render(
        [
            "BREAKER", "STATE", "JOB", "SINCE", "RUNS", "SUCCESS", "FAILURE", "COOLDOWN", "CAUSE",
        ],
        rows,
        palette,
    );
    for breaker in breakers.iter().filter(|breaker| !breaker.to_fix.is_empty()) {
        let counts: Vec<_> = breaker
            .to_fix
            .iter()
            .map(|(reason, count)| format!("{count} {reason}"))
            .collect();
        text += &format!(
            "To fix, counted on neither side: {}: {}\n",
            plain(&breaker.name),
            counts.join(", ")
        );
    }
    text
}
