//! A call's legs are its own provider, and then the fallbacks that it may use now.

use super::executor::CallExecutor;
use super::leg::Leg;
use super::request::CallRequest;
use crate::routes::{Fallback, Route};
use crate::wire::Caller;

const STRANGER_NOTE: &str = "the caller did not show the provider's configured key, so it gets no fallback and raises no alert";

pub struct Chosen<'a> {
    pub legs: Vec<Leg<'a>>,
    /// These say why a provider is not asked.
    pub notes: Vec<String>,
}

pub async fn choose_legs<'a>(
    call: &CallExecutor<'_>,
    route: &'a Route,
    model: String,
) -> Chosen<'a> {
    let destination =
        route.destination(&call.request.addressed, &call.request.headers, call.caller);
    let own = Leg::own(&route.upstream, model, destination);
    let mut chosen = if call.caller == Caller::Stranger {
        Chosen {
            legs: vec![own],
            notes: vec![STRANGER_NOTE.to_owned()],
        }
    } else {
        with_fallbacks(call, route, own).await
    };
    if let Some(last) = chosen.legs.last_mut() {
        last.is_last = true;
    }
    chosen
}

/// The policy is more patient with a provider that has no fallback, so one that would refuse must not count as one.
async fn with_fallbacks<'a>(call: &CallExecutor<'_>, route: &'a Route, own: Leg<'a>) -> Chosen<'a> {
    let mut fallbacks = Vec::new();
    for fallback in &route.fallbacks {
        let is_the_same =
            fallback.upstream.name == own.upstream.name && fallback.endpoint.model == own.model;
        if !is_the_same && may_use(fallback, call.request, call.caller) {
            fallbacks.push(Leg::to_fallback(fallback, call.request, call.id));
        }
    }
    let circuits = [&own].into_iter().chain(&fallbacks).map(Leg::circuit);
    let capped = fallbacks.iter().filter(|leg| leg.ceiling().is_some());
    let capped = capped.map(|leg| leg.upstream.name.clone()).collect();
    call.cache
        .refresh(call.recorder, circuits.collect(), capped)
        .await;

    let own_pause = open_breaker(call, &own);
    // With a provider that keeps stalling, even a fallback in trouble is the better hope.
    let is_own_hopeless = own_pause.is_some()
        && call
            .cache
            .breaker(&own.circuit())
            .last_failure_was_a_stall();
    let mut notes = Vec::new();
    let mut legs = vec![own];
    for leg in fallbacks {
        let pause = open_breaker(call, &leg).filter(|_| !is_own_hopeless);
        match call.spent_ceiling(&leg).or(pause) {
            Some(obstacle) => notes.push(obstacle),
            None => legs.push(leg),
        }
    }
    if legs.len() > 1 {
        notes.extend(own_pause);
    }
    Chosen { legs, notes }
}

/// Nothing is translated between wires, since that is where tool arguments, reasoning and signatures get lost.
fn may_use(fallback: &Fallback, request: &CallRequest, caller: Caller) -> bool {
    let is_allowed = caller.may_borrow_credentials() || !fallback.may_hold_credentials();
    is_allowed && fallback.endpoint.api == request.api() && !request.body.continues_stored_state()
}

fn open_breaker(call: &CallExecutor, leg: &Leg) -> Option<String> {
    let circuit = leg.circuit();
    let breaker = call.cache.breaker(&circuit);
    let standing = circuit.standing_for(&breaker, call.request.body.length());
    Some(standing.refusal()?.to_string())
}
