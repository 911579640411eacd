//! The first section has the last result of each probe, and the day's spending.

use engine::overview::{ProbeState, Spending};
use maud::{Html, html};
use model::reason::Status;
use model::record::Record;

use super::parts::{badge, bold_name, left_out, one_line};
use crate::output::local_clock::LocalClock;
use crate::output::status::{spending_line, status_label};

const MOST_PROBES: usize = 300;
const MOST_PROVIDERS: usize = 30;
const LONGEST_SUMMARY: usize = 300;

pub fn section(probes: &[&ProbeState], spending: &[Spending], clock: &LocalClock) -> Html {
    html! {
        section {
            h2 { "Now" }
            ul.rows {
                @for probe in probes.iter().take(MOST_PROBES) { (row(probe, clock)) }
            }
            (left_out(MOST_PROBES, probes.len(), "probes"))
            @for spent in spending.iter().take(MOST_PROVIDERS) {
                p.muted { (spending_line(spent)) "." }
            }
        }
    }
}

fn row(probe: &ProbeState, clock: &LocalClock) -> Html {
    html! {
        li {
            @match probe.status() {
                _ if probe.is_unchecked => span.badge.muted { "unchecked" },
                Some(status) => (badge(status, status_label(probe, status))),
                None => span.badge.muted { "never run" },
            }
            div {
                (bold_name(&probe.label()))
                @if let Some(record) = &probe.latest { (last_result(record, clock)) }
            }
        }
    }
}

fn last_result(record: &Record, clock: &LocalClock) -> Html {
    html! {
        span.muted {
            " "
            @if record.status != Status::Ok { (record.reason) " · " }
            (clock.ago(record.started_at))
        }
        p { (one_line(&record.cause(), LONGEST_SUMMARY)) }
    }
}
