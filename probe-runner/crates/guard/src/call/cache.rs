//! The cache keeps breakers and ceilings in memory, so that no call depends on the store.
//!
//! Our own results move it at once. What other processes have stored, such as a probe's pass or a reset, is read when a
//! call begins, if the store answers in time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use engine::breakers::{Circuit, Circuits};
use model::policy::breaker::{Breaker, BreakerKey, Sample};
use store::{Recorder, Store};
use tokio::time::{Instant, timeout};

const LONGEST_WAIT_FOR_STORE: Duration = Duration::from_millis(25);
const FRESH_FOR: Duration = Duration::from_secs(1);
/// Callers choose the names of models, so beyond this many the breakers with nothing to remember are forgotten.
const MANY_BREAKERS: usize = 1000;

#[derive(Default)]
pub struct ProviderCache {
    breakers: RefCell<HashMap<BreakerKey, Remembered<Breaker>>>,
    /// This is what each provider has cost as a fallback in the last 24 hours.
    spending: RefCell<HashMap<String, Remembered<u64>>>,
}

#[derive(Default)]
struct Remembered<T> {
    value: T,
    asked_at: Option<Instant>,
    changed_at: Option<Instant>,
}

#[derive(Default)]
struct Stored {
    breakers: Vec<(BreakerKey, Breaker)>,
    spending: Vec<(String, u64)>,
}

impl ProviderCache {
    /// Reads these breakers, and the spending of these providers, unless what we remember is fresh.
    pub async fn refresh(
        &self,
        recorder: &Recorder,
        mut circuits: Vec<Circuit>,
        mut providers: Vec<String>,
    ) {
        if !recorder.is_recording() {
            return;
        }
        let asked_at = Instant::now();
        circuits.retain(|circuit| {
            self.with_breaker(&circuit.key, |known| {
                known.note_asking(asked_at, known.value.open.is_some())
            })
        });
        providers.retain(|provider| {
            self.with_spending(provider, |known| known.note_asking(asked_at, false))
        });
        if circuits.is_empty() && providers.is_empty() {
            return;
        }
        let question = recorder.ask(move |store| read(store, &circuits, providers));
        if let Ok(stored) = timeout(LONGEST_WAIT_FOR_STORE, question).await {
            self.take(stored, asked_at);
        }
    }

    /// Reads what every provider's breakers and ceilings say, however long that takes. No call is waiting yet.
    pub async fn load(
        &self,
        recorder: &Recorder,
        cooldowns: HashMap<String, Duration>,
        providers: Vec<String>,
    ) {
        if !recorder.is_recording() {
            return;
        }
        let asked_at = Instant::now();
        let stored = recorder.ask(move |store| {
            let circuits = store.consult(|database| Circuits::of_providers(cooldowns, database));
            read(store, &circuits.unwrap_or_default(), providers)
        });
        self.take(stored.await, asked_at);
    }

    pub fn breaker(&self, circuit: &Circuit) -> Breaker {
        self.with_breaker(&circuit.key, |known| known.value.clone())
    }

    /// Folds in one of our own results, and says whether the breaker is then clear.
    pub fn note(&self, circuit: &Circuit, sample: Sample) -> bool {
        self.with_breaker(&circuit.key, |known| {
            let breaker = &mut known.value;
            let was_clear = breaker.is_clear();
            let position = breaker.seen + 1;
            circuit.anticipate(breaker, &[Sample { position, ..sample }]);
            let is_clear = breaker.is_clear();
            if !was_clear || !is_clear {
                known.changed_at = Some(Instant::now());
            }
            is_clear
        })
    }

    pub fn has_room(&self, provider: &str, tokens: u64, ceiling: u64) -> bool {
        self.with_spending(provider, |known| {
            known.value.saturating_add(tokens) <= ceiling
        })
    }

    pub fn spend_as_fallback(&self, provider: &str, tokens: u64) {
        self.with_spending(provider, |known| {
            known.value = known.value.saturating_add(tokens);
            known.changed_at = Some(Instant::now());
        });
    }

    fn take(&self, stored: Stored, asked_at: Instant) {
        for (key, breaker) in stored.breakers {
            self.with_breaker(&key, |known| known.take_answer(breaker, asked_at));
        }
        for (provider, tokens) in stored.spending {
            self.with_spending(&provider, |known| known.take_answer(tokens, asked_at));
        }
    }

    fn with_breaker<T>(
        &self,
        key: &BreakerKey,
        act: impl FnOnce(&mut Remembered<Breaker>) -> T,
    ) -> T {
        let mut breakers = self.breakers.borrow_mut();
        if breakers.len() >= MANY_BREAKERS && !breakers.contains_key(key) {
            breakers.retain(|_, known| !known.value.is_clear());
        }
        act(breakers.entry(key.clone()).or_default())
    }

    fn with_spending<T>(&self, provider: &str, act: impl FnOnce(&mut Remembered<u64>) -> T) -> T {
        act(self
            .spending
            .borrow_mut()
            .entry(provider.to_owned())
            .or_default())
    }
}

impl<T> Remembered<T> {
    /// Says whether the store is to be asked. A breaker that turns calls away is asked about each time.
    fn note_asking(&mut self, now: Instant, is_urgent: bool) -> bool {
        let is_due = is_urgent || self.asked_at.is_none_or(|asked| now - asked >= FRESH_FOR);
        if is_due {
            self.asked_at = Some(now);
        }
        is_due
    }

    /// The store's answer may lack a result of ours that came after the question.
    fn take_answer(&mut self, value: T, asked_at: Instant) {
        if self.changed_at.is_none_or(|changed| changed < asked_at) {
            self.value = value;
        }
    }
}

/// A store that cannot be read gives no breaker, so that what we remember stands.
fn read(store: &Store, circuits: &[Circuit], providers: Vec<String>) -> Stored {
    let mut stored = Stored::default();
    for circuit in circuits {
        if let Some(breaker) = circuit.with_requests_in_flight(store, None) {
            stored.breakers.push((circuit.key.clone(), breaker));
        }
    }
    for provider in providers {
        let tokens = store.tokens_as_fallback(&provider);
        stored.spending.push((provider, tokens));
    }
    stored
}
