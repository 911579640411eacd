//! This section says what the guard saw of each provider and model.

use maud::{Html, html};
use model::policy::summary::GuardUse;

use model::text::human;

use super::parts::{bold_name, left_out, one_line, tally_badge};
use crate::output::phrases::spread;

const MOST_MODELS: usize = 50;
const LONGEST_MODEL: usize = 200;

pub fn section(uses: &[GuardUse]) -> Html {
    html! {
        @if !uses.is_empty() {
            section {
                h2 { "Guard" }
                p.muted { "A call is saved if only a retry or a fallback got it an answer." }
                ul.rows {
                    @for used in uses.iter().take(MOST_MODELS) { (row(used)) }
                }
                (left_out(MOST_MODELS, uses.len(), "models"))
            }
        }
    }
}

fn row(used: &GuardUse) -> Html {
    let state = tally_badge(used.failed, used.saved);
    html! {
        li {
            (state)
            div {
                (bold_name(&used.probe)) " " (one_line(&used.model, LONGEST_MODEL))
                p {
                    (human::plural(used.calls, "call")) ", " (used.saved) " saved, " (used.failed) " failed. "
                    (human::count(used.tokens)) " tokens, and "
                    (human::count(used.fallback_tokens)) " on fallbacks."
                }
                p.muted { "First output (p50 / p95 / p99): " (spread(used.first_output_ms)) }
            }
        }
    }
}
