//! A request to a provider must pass the provider's breaker, and keep within its spending ceiling.

use std::time::Duration;

use model::finding::Failure;
use model::policy::breaker::{Admission, BreakerKey};
use model::reason::Reason;
use model::recipe::ProviderUse;
use model::text::human;
use store::{Claim, LockName, Recorder, SpendingTurn};

use crate::breakers::Circuit;

/// A request waits this long for another process that is counting, and then counts all the same.
const SPENDING_TURN_LIMIT: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Permit {
    /// With this, the request is its breaker's one trial. It must be held until the result is stored.
    pub trial: Option<Claim>,
    /// This must be held until the request is in the journal, where the next to count will find it.
    pub spending_turn: Option<SpendingTurn>,
}

impl Permit {
    pub async fn obtain(
        recorder: &Recorder,
        provider: &ProviderUse,
        run_id: &str,
    ) -> Result<Self, Failure> {
        let mut permit = Self::default();
        if let Some(cooldown) = provider.breaker_cooldown {
            let key = BreakerKey::of_provider(
                &provider.name,
                &provider.model,
                provider.origin.as_deref(),
            );
            let circuit = Circuit::of_provider(key, cooldown);
            permit.trial = pass_breaker(recorder, &circuit, provider.prompt_chars, run_id).await?;
        }
        if provider.tokens_per_day.is_some() {
            let turn = recorder
                .spending_turn(&provider.name, SPENDING_TURN_LIMIT)
                .await;
            if let Some(refusal) = over_ceiling(provider, turn.tokens_spent) {
                return Err(refusal);
            }
            permit.spending_turn = Some(turn);
        }
        Ok(permit)
    }
}

/// Says why a request may not be sent, if it would take what was `spent` in 24 hours past the ceiling.
pub fn over_ceiling(provider: &ProviderUse, spent: u64) -> Option<Failure> {
    let ceiling = provider.tokens_per_day?;
    let more = provider.expected_tokens();
    if spent.saturating_add(more) <= ceiling {
        return None;
    }
    let summary = format!(
        "not sent: probes spent {} tokens on {} in 24h, and {} more would pass its tokens_per_day of {}",
        human::count(spent),
        provider.name,
        human::count(more),
        human::count(ceiling),
    );
    Some(
        Failure::new(Reason::Blocked, summary)
            .advise("Probe less often or at a smaller size, or raise tokens_per_day."),
    )
}

/// Gives a claim if the request is to be the breaker's trial.
async fn pass_breaker(
    recorder: &Recorder,
    circuit: &Circuit,
    prompt_chars: u64,
    run_id: &str,
) -> Result<Option<Claim>, Failure> {
    if admission(recorder, circuit, prompt_chars, run_id).await? == Admission::Closed {
        return Ok(None);
    }
    let trial = recorder.claim(LockName::Named(&circuit.key.to_stored()));
    let trial = trial.ok_or_else(|| circuit.refusal_during_trial())?;
    // A trial may have ended between the first look and the claim.
    admission(recorder, circuit, prompt_chars, run_id).await?;
    Ok(Some(trial))
}

async fn admission(
    recorder: &Recorder,
    circuit: &Circuit,
    prompt_chars: u64,
    run_id: &str,
) -> Result<Admission, Failure> {
    let circuit = circuit.clone();
    let run_id = run_id.to_owned();
    let standing = recorder
        .ask(move |store| {
            // This run's own failures are the call policy's to judge.
            let breaker = circuit.with_requests_in_flight(store, Some(&run_id));
            // Work goes ahead if the history cannot be read, and the store warns of that.
            circuit.standing_for(&breaker.unwrap_or_default(), prompt_chars)
        })
        .await;
    match standing.refusal() {
        Some(refusal) => Err(refusal),
        None => Ok(standing.admission),
    }
}
