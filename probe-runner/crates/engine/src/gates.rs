//! A gate is a probe that must pass before something else may go ahead. It is checked once, or waited for.

use std::time::{Duration, Instant};

use model::reason::Reason;
use model::record::Record;
use model::time::{self, Millis};
use store::{Filter, Scope};
use warden::clock;

use crate::plan::{Plan, Purpose};
use crate::session::Session;

const LONGEST_USUAL_PAUSE: Duration = Duration::from_mins(5);
const SHORTEST_LAST_LOOK: Duration = Duration::from_secs(1);
const LONGEST_LAST_LOOK: Duration = Duration::from_secs(90);
/// Another process has stored a result this soon after its run.
const STORING_TIME: Duration = Duration::from_secs(1);
const SHARING_PAUSE: Duration = Duration::from_millis(50);

/// This is a gate's present result.
#[derive(Clone)]
pub struct Checked {
    pub record: Record,
    /// It is another run's, because that was under way or it is too soon to ask again.
    pub is_reused: bool,
}

impl Checked {
    pub fn is_open(&self) -> bool {
        self.record.reason.opens_gates()
    }

    pub fn describe(&self) -> String {
        let Record {
            reason,
            summary,
            started_at,
            ..
        } = &self.record;
        if self.is_reused {
            format!(
                "{reason} (last result, from {}): {summary}",
                clock::ago(started_at.0)
            )
        } else {
            format!("{reason}: {summary}")
        }
    }
}

pub async fn check<'a>(
    session: &Session<'_>,
    plans: impl IntoIterator<Item = &'a Plan>,
) -> Vec<Checked> {
    let mut checked = Vec::new();
    let mut due = Vec::new();
    for plan in plans {
        match reusable_result(session, plan).await {
            Some(record) => checked.push(Checked {
                record,
                is_reused: true,
            }),
            None => due.push(plan),
        }
    }
    for record in session.run_all(due.iter().copied()).await {
        let is_shared_need =
            |plan: &&&Plan| plan.name == record.probe && plan.purpose == Purpose::Gate;
        checked.push(match due.iter().find(is_shared_need) {
            Some(plan) if record.reason == Reason::Overlap => {
                share_result(session, plan, record).await
            }
            _ => Checked {
                record,
                is_reused: false,
            },
        });
    }
    // What comes next may take hours, and others should see these results meanwhile.
    session.recorder().commit().await;
    checked
}

/// Jobs that start in the same minute ask for the same probe, so those that come second take the result of the first.
async fn share_result(session: &Session<'_>, plan: &Plan, overlap: Record) -> Checked {
    let limits = &plan.recipe.limits;
    let give_up = Instant::now() + limits.timeout + limits.kill_after + STORING_TIME;
    let mut free_since = None;
    while Instant::now() < give_up && !session.is_interrupted() {
        if let Some(record) = result_ended_since(session, plan, overlap.started_at.0).await {
            return Checked {
                record,
                is_reused: true,
            };
        }
        // The other run may have been killed, or have ended just before ours was turned away.
        if let Some(exclusive) = session.runner.claim(plan)
            && free_since.get_or_insert_with(Instant::now).elapsed() >= STORING_TIME
        {
            let record = Box::pin(
                session
                    .runner
                    .run_claimed(plan, &session.probes, &exclusive),
            )
            .await;
            return Checked {
                record,
                is_reused: false,
            };
        }
        session.pause(SHARING_PAUSE).await;
    }
    Checked {
        record: overlap,
        is_reused: false,
    }
}

async fn result_ended_since(session: &Session<'_>, plan: &Plan, since: Millis) -> Option<Record> {
    let name = plan.name.clone();
    let watch = plan.watch.clone()?;
    let latest = session.recorder().ask(move |store| {
        store.consult(|database| database.latest_in(Scope::of(&name, &watch), clock::now()))
    });
    let is_fresh = |record: &Record| record.reason != Reason::Overlap && record.ended_at() >= since;
    latest.await.flatten().filter(is_fresh)
}

async fn reusable_result(session: &Session<'_>, plan: &Plan) -> Option<Record> {
    let reuse = plan.rules.reuse?;
    let name = plan.name.clone();
    let since = clock::now() - time::millis(reuse.within);
    let recent = session.recorder().ask(move |store| {
        let filter = Filter {
            probe: Some(&name),
            since: Some(since),
            ..Filter::default()
        };
        store.consult(|database| database.records(&filter))
    });
    // A record from the future was made before the clock was set back, at an unknown time.
    let mut past = recent
        .await?
        .into_iter()
        .filter(|record| record.started_at.0 <= clock::now());
    past.find(|record| (reuse.speaks_for)(record, &plan.recipe.details))
}

pub struct WaitLimits {
    pub total: Duration,
    pub pause: Duration,
    /// This many passes in a row replace the number that each kind needs.
    pub passes: Option<u32>,
}

impl WaitLimits {
    pub fn new(total: Duration, pause: Option<Duration>) -> Self {
        let usual_pause = (total / 10).min(LONGEST_USUAL_PAUSE);
        Self {
            total,
            pause: pause.unwrap_or(usual_pause),
            passes: None,
        }
    }

    /// Says how long a look that starts as the time runs out may take, given how long the one before it took.
    fn last_look(&self, previous_look: Duration) -> Duration {
        (self.total / 10)
            .max(previous_look * 2)
            .clamp(SHORTEST_LAST_LOOK, LONGEST_LAST_LOOK)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited {
    Passed,
    Expired,
    Interrupted,
    /// Waiting cannot fix this reason.
    Hopeless(Reason),
}

/// This is one result during a wait.
pub struct Look<'a> {
    pub checked: &'a Checked,
    pub passes: u32,
    pub passes_needed: u32,
}

/// Runs probes until each has passed often enough in a row.
pub async fn wait(
    session: &Session<'_>,
    plans: &[Plan],
    limits: &WaitLimits,
    mut on_look: impl FnMut(&Look),
) -> Waited {
    let expires = Instant::now() + limits.total;
    let mut waiting: Vec<_> = plans.iter().map(|plan| Streak::new(plan, limits)).collect();
    let mut cut_off = expires;
    loop {
        let started = Instant::now();
        let plans: Vec<_> = waiting.iter().map(|streak| streak.plan).collect();
        for checked in session
            .interrupts()
            .raising_at(cut_off, check(session, plans))
            .await
        {
            let Some(streak) = waiting
                .iter_mut()
                .find(|streak| streak.plan.name == checked.record.probe)
            else {
                continue;
            };
            streak.count(&checked);
            on_look(&Look {
                checked: &checked,
                passes: streak.passes,
                passes_needed: streak.passes_needed,
            });
            if checked.record.reason.needs_a_person() {
                return Waited::Hopeless(checked.record.reason);
            }
        }
        let took = started.elapsed();
        waiting.retain(|streak| streak.passes < streak.passes_needed);
        if waiting.is_empty() {
            return Waited::Passed;
        }
        let left = expires.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Waited::Expired;
        }
        // The last pause ends with the time, so that what came up during it is still seen.
        session.pause(limits.pause.min(left)).await;
        if session.is_interrupted() {
            return Waited::Interrupted;
        }
        cut_off = expires.max(Instant::now() + limits.last_look(took));
    }
}

/// A streak counts one probe's passes in a row.
struct Streak<'a> {
    plan: &'a Plan,
    passes: u32,
    passes_needed: u32,
    /// A result that is reused counts once.
    last_counted: String,
}

impl<'a> Streak<'a> {
    fn new(plan: &'a Plan, limits: &WaitLimits) -> Self {
        let passes_needed = limits.passes.unwrap_or(plan.rules.passes_needed);
        Self {
            plan,
            passes: 0,
            passes_needed,
            last_counted: String::new(),
        }
    }

    fn count(&mut self, checked: &Checked) {
        let record = &checked.record;
        if record.id == self.last_counted || record.reason == Reason::Overlap {
            return;
        }
        self.passes = if checked.is_open() {
            self.passes + 1
        } else {
            0
        };
        self.last_counted.clone_from(&record.id);
    }
}
