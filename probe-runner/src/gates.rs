//! What must hold before work may start: spending ceilings, breakers, and the probes that a job needs.

use std::time::{Duration, Instant};

use model::finding::Failure;
use model::policy::breaker::{Admission, Breaker, provider_breaker};
use model::reason::Reason;
use model::recipe::ProviderUse;
use model::record::Record;
use model::text::human;
use model::time;
use store::{Claim, Filter, Store};
use warden::clock;

use crate::breakers::{Circuit, reset_advice};
use crate::plan::Plan;
use crate::supervisor::Supervisor;

const LONGEST_USUAL_PAUSE: Duration = Duration::from_mins(5);
const SHORTEST_LAST_LOOK: Duration = Duration::from_secs(1);
const LONGEST_LAST_LOOK: Duration = Duration::from_secs(90);
const SPENDING_LOCK_LIMIT: Duration = Duration::from_millis(200);

/// Calls `journal` if a request may go out. The claim, if any, marks it as its breaker's one trial.
pub async fn admit_request<'a, T>(
    store: &'a Store,
    provider: Option<&ProviderUse>,
    run_id: &str,
    journal: impl FnOnce() -> T,
) -> Result<(T, Option<Claim>), Failure> {
    let Some(provider) = provider else {
        return Ok((journal(), None));
    };
    let trial = provider
        .breaker_cooldown
        .map(|cooldown| pass_provider_breaker(store, provider, cooldown, run_id))
        .transpose()?
        .flatten();
    if provider.tokens_per_day.is_none() {
        return Ok((journal(), trial));
    }
    // This may wait for a locked database, which must not be done while others wait for their turn.
    store.open();
    // Held until the request is in the journal, where the next process will count it.
    let _turn = store
        .claim_within(store::LockName::Spending, SPENDING_LOCK_LIMIT)
        .await;
    over_ceiling(store, provider).map_or_else(|| Ok((journal(), trial)), Err)
}

pub fn over_ceiling(store: &Store, provider: &ProviderUse) -> Option<Failure> {
    let ceiling = provider.tokens_per_day?;
    let spent = store.tokens_spent(&provider.name);
    if spent.saturating_add(provider.expected_tokens()) > ceiling {
        let [spent, more, ceiling] = [spent, provider.expected_tokens(), ceiling].map(human::count);
        let summary = format!(
            "not sent: probes spent {spent} tokens on {} in 24h, and {more} more would pass its tokens_per_day of {ceiling}",
            provider.name
        );
        return Some(
            Failure::new(Reason::Blocked, summary)
                .advise("Probe less often or at a smaller size, or raise tokens_per_day."),
        );
    }
    None
}

fn pass_provider_breaker<'a>(
    store: &'a Store,
    provider: &ProviderUse,
    cooldown: Duration,
    run_id: &str,
) -> Result<Option<Claim>, Failure> {
    let circuit = Circuit::of_provider(provider_breaker(&provider.name, &provider.model), cooldown);
    let admission = || {
        let mut breaker = store
            .consult(|database| circuit.refresh(database))
            .unwrap_or_default();
        // This run's own failures are the call policy's to judge.
        circuit.anticipate(
            &mut breaker,
            store
                .in_flight()
                .iter()
                .filter(|run| run.reason == Reason::Lost && run.id != run_id),
        );
        open_breaker(&circuit, &breaker).map_or(Ok(breaker.admission(clock::now())), Err)
    };
    if admission()? == Admission::Closed {
        return Ok(None);
    }
    let busy = || {
        Failure::new(
            Reason::Blocked,
            format!(
                "the breaker of {} is open, and another call is trying it",
                circuit.name
            ),
        )
    };
    let claim = store.claim(Some(&circuit.name)).ok_or_else(busy)?;
    // A trial may have ended between the first look and the claim.
    admission().map(|_| Some(claim))
}

/// Why nothing may pass this breaker now, if so.
pub fn open_breaker(circuit: &Circuit, breaker: &Breaker) -> Option<Failure> {
    let (Admission::Wait(left), Some(open)) = (breaker.admission(clock::now()), &breaker.open)
    else {
        return None;
    };
    let summary = format!(
        "the breaker of {} is open for another {}: {}",
        circuit.name,
        human::duration(left),
        open.cause
    );
    Some(Failure::new(Reason::Blocked, summary).advise(reset_advice(&circuit.name, true)))
}

/// A probe's present result, for a gate.
pub struct Checked {
    pub record: Record,
    /// An earlier run's, because it is too soon to ask again.
    pub reused: bool,
}

impl Checked {
    pub fn describe(&self) -> String {
        let age = if self.reused {
            format!(
                " (last result, from {})",
                clock::ago(self.record.started_at.0)
            )
        } else {
            String::new()
        };
        format!("{}{age}: {}", self.record.reason, self.record.summary)
    }
}

pub async fn check<'a>(
    supervisor: &Supervisor,
    plans: impl IntoIterator<Item = &'a Plan>,
) -> Vec<Checked> {
    let (mut checked, mut due) = (Vec::new(), Vec::new());
    for plan in plans {
        match recent_wechat_result(&supervisor.store, plan) {
            Some(record) => checked.push(Checked {
                record,
                reused: true,
            }),
            None => due.push(plan),
        }
    }
    checked.extend(
        supervisor
            .collect(due)
            .await
            .into_iter()
            .map(|record| Checked {
                record,
                reused: false,
            }),
    );
    checked
}

fn recent_wechat_result(store: &Store, plan: &Plan) -> Option<Record> {
    let reuse = plan.rules.reuse?;
    let since = clock::now() - time::millis(reuse.within);
    let recent = store.consult(|database| {
        database.records(&Filter {
            probe: Some(&plan.name),
            since: Some(since),
            ..Filter::default()
        })
    })?;
    recent.into_iter().find(|record| {
        (reuse.speaks_for)(record, &plan.recipe.details) && record.started_at.0 <= clock::now()
    })
}

pub struct Patience {
    pub limit: Duration,
    pub every: Duration,
    /// In a row. By default two for a provider, whose waves come and go, and otherwise one.
    pub passes: Option<u32>,
}

impl Patience {
    pub fn usual_pause(limit: Duration) -> Duration {
        (limit / 10).min(LONGEST_USUAL_PAUSE)
    }

    /// How long a look that starts as the time runs out may take, given how long the one before it took.
    fn last_look(&self, previous_look: Duration) -> Duration {
        (self.limit / 10)
            .max(previous_look * 2)
            .clamp(SHORTEST_LAST_LOOK, LONGEST_LAST_LOOK)
    }
}

pub enum Waited {
    Passed,
    Expired,
    Interrupted,
    /// Waiting cannot fix this reason.
    Hopeless(Reason),
}

/// Runs probes until each has passed often enough. `seen` gets each result, with its passes so far and those needed.
pub async fn wait(
    supervisor: &Supervisor,
    plans: &[Plan],
    patience: &Patience,
    mut seen: impl FnMut(&Checked, u32, u32),
) -> Waited {
    let needed = |plan: &Plan| patience.passes.unwrap_or(plan.rules.passes_needed);
    let expires = Instant::now() + patience.limit;
    let mut waiting: Vec<_> = plans
        .iter()
        .map(|plan| Streak {
            plan,
            passes: 0,
            last_id: String::new(),
        })
        .collect();
    let mut cut_off = expires;
    loop {
        let started = Instant::now();
        let look = check(
            supervisor,
            waiting.iter().map(|streak| streak.plan).collect::<Vec<_>>(),
        );
        for checked in supervisor.interrupts.raising_at(cut_off, look).await {
            let Some(streak) = waiting
                .iter_mut()
                .find(|streak| streak.plan.name == checked.record.probe)
            else {
                continue;
            };
            streak.count(&checked.record);
            seen(&checked, streak.passes, needed(streak.plan));
            if checked.record.reason.needs_a_person() {
                return Waited::Hopeless(checked.record.reason);
            }
        }
        let took = started.elapsed();
        waiting.retain(|streak| streak.passes < needed(streak.plan));
        if waiting.is_empty() {
            return Waited::Passed;
        }
        let left = expires.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Waited::Expired;
        }
        // The last pause ends with the time, so that what came up during it is still seen.
        if !supervisor.pause(patience.every.min(left)).await {
            return Waited::Interrupted;
        }
        cut_off = expires.max(Instant::now() + patience.last_look(took));
    }
}

/// A probe's passes in a row.
struct Streak<'a> {
    plan: &'a Plan,
    passes: u32,
    /// A result that is reused counts once.
    last_id: String,
}

impl Streak<'_> {
    fn count(&mut self, record: &Record) {
        if self.last_id != record.id && record.reason != Reason::Overlap {
            self.passes = if record.reason.opens_gates() {
                self.passes + 1
            } else {
                0
            };
            self.last_id.clone_from(&record.id);
        }
    }
}
