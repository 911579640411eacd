//! A leg is one provider that a call may go to.

use std::cell::Cell;

use engine::breakers::Circuit;
use model::policy::breaker::BreakerKey;
use model::recipe::ProviderUse;
use probes::net::Destination;
use serde_json::{Map, Value};

use super::request::CallRequest;
use crate::routes::{Fallback, Upstream};

pub struct Leg<'a> {
    pub upstream: &'a Upstream,
    pub model: String,
    pub destination: Destination,
    /// The provider that the client asked for has none.
    pub fallback: Option<&'a Fallback>,
    /// No other leg follows this one.
    pub is_last: bool,
    pub was_tried: Cell<bool>,
    pub has_stalled: Cell<bool>,
    /// We could not make a whole reply from its stream.
    pub streams_badly: Cell<bool>,
}

impl<'a> Leg<'a> {
    pub fn own(upstream: &'a Upstream, model: String, destination: Destination) -> Self {
        Self {
            upstream,
            model,
            destination,
            fallback: None,
            is_last: false,
            was_tried: Cell::new(false),
            has_stalled: Cell::new(false),
            streams_badly: Cell::new(false),
        }
    }

    pub fn to_fallback(fallback: &'a Fallback, request: &CallRequest, id: &str) -> Self {
        let model = fallback.endpoint.model.clone();
        let destination = fallback.destination(&request.headers, id);
        Self {
            fallback: Some(fallback),
            ..Self::own(&fallback.upstream, model, destination)
        }
    }

    pub fn is_own(&self) -> bool {
        self.fallback.is_none()
    }

    pub fn circuit(&self) -> Circuit {
        let key = BreakerKey::of_provider(
            &self.upstream.name,
            &self.model,
            Some(&self.upstream.origin),
        );
        Circuit::of_provider(key, self.upstream.cooldown)
    }

    pub fn ceiling(&self) -> Option<u64> {
        self.fallback?.tokens_per_day
    }

    /// The cache admits the guard's requests, so the engine is given no breaker or ceiling to ask the store about.
    pub fn provider_use(&self, request: &CallRequest) -> ProviderUse {
        ProviderUse {
            name: self.upstream.name.clone(),
            model: self.model.clone(),
            origin: Some(self.upstream.origin.clone()),
            prompt_chars: request.body.length(),
            tokens_per_day: None,
            breaker_cooldown: None,
            is_stand_in: false,
            facts: Vec::new(),
        }
    }

    /// A fallback gets its own model, and those of its extra fields that the client has not set.
    pub fn changes_to_body(&self, request: &CallRequest) -> Map<String, Value> {
        let Some(fallback) = self.fallback else {
            return Map::new();
        };
        let mut changes = fallback.endpoint.extra_body.clone();
        changes.retain(|name, value| value.is_null() || !request.body.has(name));
        changes.insert("model".to_owned(), self.model.as_str().into());
        changes
    }
}
