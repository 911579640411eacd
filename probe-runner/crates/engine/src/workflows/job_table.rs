//! `init` and `preflight` propose the same `[jobs.NAME]` table for a Hermes job.

use hermes::hints::{Hints, WECHAT_REFUSAL};
use probes::kinds::{llm, wechat_ban};
use toml_edit::{Array, Key, Value};

pub fn heading(job: &str) -> String {
    format!("[jobs.{}]", Key::new(job))
}

pub fn probes_needed(hints: &Hints) -> Vec<&'static str> {
    let candidates = [
        (llm::PROBE, hints.calls_model),
        (wechat_ban::PROBE, hints.uses_wechat),
    ];
    candidates
        .into_iter()
        .filter(|(_, is_needed)| *is_needed)
        .map(|(probe, _)| probe)
        .collect()
}

pub fn needs<'a>(probes: impl IntoIterator<Item = &'a str>) -> String {
    format!("needs = {}", Array::from_iter(probes))
}

/// A refusal in the output is always a failure.
pub fn refusal_check(hints: &Hints) -> Option<String> {
    hints
        .uses_wechat
        .then(|| format!("expect.not_matches = {}", Value::from(WECHAT_REFUSAL)))
}

/// Only the user knows whether a count of zero is a failure.
pub fn count_check(hints: &Hints) -> Option<String> {
    Some(format!(
        "expect.min = {{ {} = 1 }}",
        Key::new(hints.counter.as_ref()?)
    ))
}
