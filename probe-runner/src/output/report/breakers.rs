//! This section has the breakers, with the open ones first, and the newest entries of their log.

use std::cmp::Reverse;

use engine::breakers::BreakerEvent;
use engine::overview::BreakerState;
use maud::{Html, html};

use super::parts::{badge, bold_name, one_line};
use crate::output::breakers::severity;
use crate::output::local_clock::LocalClock;
use crate::output::phrases::percent;

const MOST_BREAKERS: usize = 30;
const MOST_EVENTS: usize = 10;
const LONGEST_DETAIL: usize = 300;

pub fn section(breakers: &[BreakerState], log: &[BreakerEvent], clock: &LocalClock) -> Html {
    let mut breakers: Vec<_> = breakers.iter().collect();
    breakers.sort_by_key(|breaker| Reverse(severity(breaker.state)));
    html! {
        section {
            h2 { "Breakers" }
            @if breakers.is_empty() {
                p.muted { "None yet: no job has a breaker, and no provider has had a request." }
            }
            ul.rows {
                @for breaker in breakers.iter().take(MOST_BREAKERS) { (row(breaker)) }
            }
            ul.plain {
                @for event in log.iter().take(MOST_EVENTS) { (log_entry(event, clock)) }
            }
        }
    }
}

fn row(breaker: &BreakerState) -> Html {
    html! {
        li {
            (badge(severity(breaker.state), breaker.state.name()))
            div {
                (bold_name(&breaker.label()))
                span.muted {
                    " " (breaker.owner)
                    @if breaker.runs > 0 {
                        " · " (percent(breaker.failure_rate)) " of " (breaker.runs) " failed"
                    }
                }
                @if let Some(cause) = &breaker.cause { p { (cause) } }
            }
        }
    }
}

fn log_entry(event: &BreakerEvent, clock: &LocalClock) -> Html {
    html! {
        li {
            span.muted { (clock.date_and_time(event.at)) } " "
            (bold_name(&event.breaker)) " "
            (event.event) ": " (one_line(&event.detail, LONGEST_DETAIL))
        }
    }
}
