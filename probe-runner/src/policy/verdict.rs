//! From a run's attempts to its one reason.

use std::time::Duration;

use model::finding::Finding;
use model::metrics::FIRST_TOKEN_MS;
use model::reason::Reason;
use model::record::{Cleanup, Details, Process};
use model::text::human;
use probes::observe::{KILLED, PHASE};
use serde_json::Value;

use crate::plan::Plan;
use crate::supervisor::Observation;

/// The two clocks drift by less than this on a machine that stays awake.
const SHORTEST_SLEEP: Duration = Duration::from_secs(1);

pub struct Tried {
    /// Which of the plan's targets.
    pub target: usize,
    pub seen: Observation,
    pub took: Duration,
    pub timeout: Duration,
    /// Its place among the record's attempts. It has none if it was refused before anything ran.
    pub slot: Option<usize>,
}

impl Tried {
    fn reason(&self) -> Reason {
        self.seen.finding.reason
    }
}

/// `tried` is not empty.
pub fn combine(plan: &Plan, mut tried: Vec<Tried>, control: Option<Tried>) -> Observation {
    let process = combined_process(&tried, control.as_ref());
    let provider = |index: usize| plan.targets[index].provider.as_ref().map_or("it", |provider| provider.name.as_str());
    // A retry that the spending ceiling refused does not hide the failure before it.
    tried.dedup_by(|later, earlier| later.target == earlier.target && later.reason() == Reason::Blocked);
    let endings: Vec<_> = tried
        .chunk_by(|a, b| a.target == b.target)
        .filter_map(<[_]>::last)
        .map(|last| (last.target, last.reason()))
        .collect();
    let (last_target, last_reason) = endings[endings.len() - 1];
    // When all fail, the first provider that really failed speaks for the run.
    let deciding = match last_reason.succeeded() || last_reason == Reason::Interrupted {
        true => last_target,
        false => endings.iter().find(|(_, reason)| reason.failed()).map_or(0, |(target, _)| *target),
    };
    let reasons: Vec<_> = tried.iter().filter(|attempt| attempt.target == deciding).map(Tried::reason).collect();
    let Tried { mut seen, took, timeout, .. } =
        tried.into_iter().rfind(|attempt| attempt.target == deciding).expect("it ended");
    let mut warnings: Vec<_> = leak_warning(process.as_ref(), &seen.details).into_iter().collect();
    let others = endings.iter().filter(|(target, _)| *target != deciding);
    let others =
        others.map(|(target, reason)| format!("{}: {reason}", provider(*target))).collect::<Vec<_>>().join(", ");

    if let Some(chars) = plan.prompt_chars {
        seen.metrics.insert("prompt_chars".into(), chars.into());
        if seen.finding.reason == Reason::Deadline
            && seen.details.get(PHASE).is_some_and(|phase| phase == "waiting for the first token")
        {
            seen.finding.summary =
                format!("no token in {} for {} chars", human::duration(timeout), human::count(chars));
        }
    }
    if seen.finding.reason.succeeded() {
        if deciding > 0 {
            warnings.push(Finding::new(
                Reason::Fallback,
                format!("served by the fallback {} after {others}", provider(deciding)),
            ));
        }
        if let [.., earlier, _] = reasons[..] {
            warnings.push(Finding::new(Reason::Flaky, format!("passed on attempt {} after {earlier}", reasons.len())));
        }
        let wait = seen.metrics.get(FIRST_TOKEN_MS).and_then(|wait| wait.as_u64()).map_or(took, Duration::from_millis);
        let too_slow = plan.limits.slow_after.filter(|limit| wait > *limit);
        warnings.extend(
            too_slow.map(|limit| Finding::new(Reason::Slow, format!("slower than {}", human::duration(limit)))),
        );
    } else if !others.is_empty() {
        seen.finding.summary = format!("{}: {}; {others}", provider(deciding), seen.finding.summary);
    }
    if let Some(control) = control {
        explain_control(&mut seen, &control, deciding == 0);
    }
    for note in plan.note.iter().chain(&plan.doubt) {
        seen.finding.summary += &format!("; {note}");
    }
    seen.process = process;
    add_warnings(&mut seen, warnings);
    seen
}

/// A failure outranks a warning, and warnings rank in their listed order. The others go in `details.warnings`.
pub fn add_warnings(seen: &mut Observation, mut warnings: Vec<Finding>) {
    warnings.sort_by_key(|warning| warning.reason);
    warnings.iter().for_each(|warning| seen.finding.summary += &format!("; {}", warning.summary));
    let mut reasons: Vec<_> = warnings.iter().map(|warning| warning.reason).collect();
    if seen.finding.reason.succeeded() && !reasons.is_empty() {
        reasons.extend(Some(seen.finding.reason).filter(|reason| *reason != Reason::Ok));
        reasons.sort();
        seen.finding.reason = reasons.remove(0);
    }
    if !reasons.is_empty() {
        seen.details.insert("warnings".into(), reasons.iter().map(|reason| reason.name()).collect());
    }
}

pub fn leak_warning(process: Option<&Process>, details: &Details) -> Option<Finding> {
    let process = process.filter(|process| process.leaked > 0)?;
    let count = human::plural(process.leaked as usize, "process");
    let names = details.get(KILLED).and_then(Value::as_str).map(|names| format!(" ({names})")).unwrap_or_default();
    let fate = if process.cleanup == Cleanup::Confirmed { "now killed" } else { "and some may still run" };
    Some(Finding::new(Reason::Leaked, format!("left {count} behind{names}, {fate}")))
}

/// For a reason that sleep could explain.
pub fn excuse_sleep(seen: &mut Observation, slept: Duration, just_woke: bool) {
    let why = match slept >= SHORTEST_SLEEP {
        true => format!("the machine slept for {} during the run", human::duration(slept)),
        false if just_woke => "the machine had only just woken".to_owned(),
        false => return,
    };
    seen.details.insert("unjudged_reason".into(), seen.finding.reason.name().into());
    seen.finding = Finding::new(Reason::Slept, format!("{why}, so this is not judged: {}", seen.finding.summary));
}

fn explain_control(seen: &mut Observation, control: &Tried, same_provider: bool) {
    seen.details.insert("control".into(), Value::from(control.reason().name()));
    let finding = &mut seen.finding;
    if !same_provider || !finding.reason.size_explains() {
        return;
    }
    let took = human::duration(control.took);
    let (sequel, advice) = match (control.reason(), finding.reason) {
        (small, Reason::TooLarge) if small.succeeded() => (format!("a small request answered in {took}"), None),
        (small, _) if small.succeeded() => (
            format!("a small request answered in {took}, so only large requests are degraded"),
            Some(
                "Large requests are degraded. Wait for the wave to pass (`probe-runner wait`) before re-running jobs.",
            ),
        ),
        // A rate limit could be the answer to our own large request, still open.
        (small, large) if (small.size_explains() || small == Reason::Connect) && large != Reason::TooLarge => (
            format!("a small request failed too ({small} after {took}), so the provider is down"),
            Some("The provider is down for this model. Use a fallback, or `probe-runner wait` until it is back."),
        ),
        _ => return,
    };
    finding.summary += &format!("; {sequel}");
    finding.advice = advice.map(str::to_owned).or(finding.advice.take());
}

/// The last main attempt's process, with every attempt's leaks and the worst cleanup.
pub fn combined_process(tried: &[Tried], control: Option<&Tried>) -> Option<Process> {
    let all = || tried.iter().chain(control).filter_map(|attempt| attempt.seen.process.as_ref());
    let last = tried.iter().rev().find_map(|attempt| attempt.seen.process.clone())?;
    Some(Process {
        leaked: all().map(|process| process.leaked).sum(),
        cleanup: all().map(|process| process.cleanup).max()?,
        ..last
    })
}
