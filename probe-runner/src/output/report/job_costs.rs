//! This section says what each of Hermes's jobs has cost, with the dearest first.

use std::cmp::Reverse;

use maud::{Html, html};
use model::policy::summary::JobUse;
use model::text::human;

use super::parts::{bold_name, left_out, tally_badge};
use crate::output::job_use;

const MOST_JOBS: usize = 50;

pub fn section(uses: &[JobUse]) -> Html {
    let mut dearest: Vec<_> = uses.iter().collect();
    dearest.sort_by_key(|used| Reverse(used.tokens.saturating_add(used.fallback_tokens)));
    html! {
        @if !uses.is_empty() {
            section {
                h2 { "Hermes jobs" }
                p.muted { "In all: " (counts(&job_use::total(uses))) }
                ul.rows {
                    @for used in dearest.iter().take(MOST_JOBS) {
                        li { (tally_badge(used.failed, used.saved)) div { (bold_name(&used.job)) p { (counts(used)) } } }
                    }
                }
                (left_out(MOST_JOBS, uses.len(), "jobs"))
            }
        }
    }
}

fn counts(used: &JobUse) -> String {
    format!(
        "{}, {} tokens, and {} on fallbacks.",
        human::plural(used.runs, "run"),
        human::count(used.tokens),
        human::count(used.fallback_tokens)
    )
}
