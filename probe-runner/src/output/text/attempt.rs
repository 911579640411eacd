//! An attempt takes one line, which says whom it asked and how it ended.

use model::record::{Attempt, Role};
use model::text::escape::plain;
use model::text::human;

pub fn attempt_line(attempt: &Attempt) -> String {
    let mut parts = vec![label(attempt)];
    if let Some(provider) = &attempt.provider {
        let model = attempt.model.as_deref().unwrap_or_default();
        parts.push(format!("{provider} {model}"));
        if let Some(chars) = attempt.prompt_chars {
            parts.push(format!("{} chars", human::count(chars)));
        }
    }
    let took = human::milliseconds(attempt.duration_ms);
    parts.push(format!("{} after {took}", attempt.reason));
    if let Some(id) = &attempt.provider_request_id {
        parts.push(format!("request {id}"));
    } else if let Some(id) = &attempt.client_request_id {
        parts.push(format!("our request {id}"));
    }
    plain(&parts.join("  "))
}

fn label(attempt: &Attempt) -> String {
    match attempt.role {
        Role::Main => format!("attempt {}", attempt.attempt),
        // The spaces line it up with the others.
        Role::Control => "control  ".to_owned(),
    }
}
