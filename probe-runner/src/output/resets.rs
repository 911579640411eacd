//! `breaker reset` says what it did to each breaker, or what it would do.

use engine::workflows::breaker::{ResetOutcome, ResetRequest, Resets};
use model::text::escape::plain;
use model::text::human;
use serde_json::json;

use super::phrases::{join_lines, json_lines};

pub fn text(resets: &Resets, request: &ResetRequest) -> String {
    let would_be = if request.is_dry_run { "would be " } else { "" };
    let mut lines = Vec::new();
    for ResetOutcome { breaker, decision } in &resets.outcomes {
        let action = if decision.resets() {
            "reset"
        } else {
            "skipped"
        };
        lines.push(format!(
            "{}: {would_be}{action}: {decision}",
            plain(breaker)
        ));
    }
    if let Some(count) = resets.cancelled {
        let runs = human::plural(count, "failed run");
        lines.push(format!(
            "{runs} older than 24 hours {would_be}marked as cancelled"
        ));
    }
    if lines.is_empty() {
        return "There is no breaker to reset.\n".to_owned();
    }
    join_lines(lines)
}

pub fn json(resets: &Resets, request: &ResetRequest) -> String {
    let mut objects = Vec::new();
    for ResetOutcome { breaker, decision } in &resets.outcomes {
        objects.push(json!({
            "name": breaker,
            "reset": decision.resets(),
            "why": decision.to_string(),
            "dry_run": request.is_dry_run,
        }));
    }
    if let Some(count) = resets.cancelled {
        objects.push(json!({ "cancelled": count, "dry_run": request.is_dry_run }));
    }
    json_lines(&objects)
}
