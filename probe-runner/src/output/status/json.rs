//! Each probe gets a line, which is its latest record with the fields of its present state added.

use engine::overview::{Overview, ProbeState};
use model::kind::Kind;
use model::reason::Status;
use model::time;
use serde_json::{Value, json};

use crate::output::local_clock::LocalClock;
use crate::output::phrases::join_lines;

pub fn json_lines(overview: &Overview, clock: &LocalClock) -> String {
    let probes = overview.probes.iter();
    join_lines(probes.map(|probe| object(probe, overview, clock).to_string()))
}

fn object(probe: &ProbeState, overview: &Overview, clock: &LocalClock) -> Value {
    let latest = probe.latest.as_ref();
    let age = latest.map(|record| clock.age(record.started_at));
    let own_spending: Vec<_> = overview
        .spending
        .iter()
        .filter(|spending| last_run_asked(probe, &spending.provider))
        .collect();
    let mut object = match latest {
        Some(record) => json!(record.for_sharing()),
        None => json!({ "probe": probe.name, "status": Status::Unknown, "reason": null }),
    };
    object["age_ms"] = json!(age.map(time::millis));
    object["overdue"] = json!(probe.overdue);
    object["counts"] = json!(probe.counts);
    object["silenced_until"] = json!(probe.silenced_until);
    object["running_since"] = json!(probe.running_since);
    object["recent"] = json!(probe.recent);
    object["spending"] = json!(own_spending);
    if latest.is_some_and(|record| record.kind == Kind::GUARD) {
        let own_use = overview
            .guard
            .iter()
            .filter(|used| used.probe == probe.name);
        object["guard"] = json!(own_use.collect::<Vec<_>>());
    }
    if let Some(used) = overview
        .hermes_jobs
        .iter()
        .find(|used| used.job == probe.name)
    {
        object["last_24h"] = json!(used);
    }
    object
}

fn last_run_asked(probe: &ProbeState, provider: &str) -> bool {
    let mut attempts = probe.latest.iter().flat_map(|record| &record.attempts);
    attempts.any(|attempt| attempt.provider.as_deref() == Some(provider))
}
