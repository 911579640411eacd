//! This module says what a run's attempts mean as requests to a provider.

use std::time::Duration;

use model::kind::Kind;
use model::policy::breaker::{BreakerKey, Effect, Sample};
use model::policy::guard::GuardCall;
use model::reason::Reason;
use model::record::{Attempt, Record, Role};
use model::time::Millis;

/// Names the breaker that an attempt counts for. A control request has none.
pub fn breaker_of(attempt: &Attempt) -> Option<BreakerKey> {
    if attempt.role != Role::Main || attempt.skips.breaker {
        return None;
    }
    let provider = attempt.provider.as_ref()?;
    let model = attempt.model.as_ref()?;
    Some(BreakerKey::of_provider(
        provider,
        model,
        attempt.origin.as_deref(),
    ))
}

/// Only what probes spend counts against a ceiling.
pub fn probe_tokens(run: &Record, attempt: &Attempt) -> u64 {
    if run.kind == Kind::LLM {
        attempt.tokens.unwrap_or(0)
    } else {
        0
    }
}

/// Only the guard's requests to a fallback have these, which count against that fallback's own ceiling.
pub fn fallback_tokens(run: &Record, attempt: &Attempt) -> Option<u64> {
    let is_on_fallback = GuardCall::of(run)?.is_on_fallback(attempt);
    attempt.tokens.filter(|_| is_on_fallback)
}

pub fn spent_as_fallback_by(run: &Record, provider: &str) -> u64 {
    run.attempts
        .iter()
        .filter(|attempt| attempt.provider.as_deref() == Some(provider))
        .filter_map(|attempt| fallback_tokens(run, attempt))
        .fold(0, u64::saturating_add)
}

pub fn tokens_spent_by(run: &Record, provider: &str, since: Millis) -> u64 {
    run.attempts
        .iter()
        .filter(|attempt| attempt.provider.as_deref() == Some(provider))
        .filter(|attempt| attempt.started_at.0 >= since)
        .map(|attempt| probe_tokens(run, attempt))
        .fold(0, u64::saturating_add)
}

/// Returns a breaker's requests in the order in which they ended, with positions after `after`.
pub fn ended_samples<'a>(
    runs: impl Iterator<Item = &'a Record>,
    breaker: &BreakerKey,
    after: i64,
) -> Vec<Sample> {
    let mut attempts: Vec<_> = runs
        .flat_map(|run| &run.attempts)
        .filter(|attempt| attempt.reason != Reason::Lost)
        .filter(|attempt| breaker_of(attempt).as_ref() == Some(breaker))
        .collect();
    attempts.sort_by_key(|attempt| attempt.ended_at());
    attempts
        .into_iter()
        .zip(after + 1..)
        .map(|(attempt, position)| sample(attempt, position))
        .collect()
}

fn sample(attempt: &Attempt, position: i64) -> Sample {
    let retry_after = attempt.retry_after_ms.map(Duration::from_millis);
    Sample {
        position,
        started: attempt.started_at.0,
        at: attempt.ended_at(),
        reason: attempt.reason,
        effect: Effect::of_request(attempt.reason, retry_after),
        prompt_chars: attempt.prompt_chars,
    }
}
