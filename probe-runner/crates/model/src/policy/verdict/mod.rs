//! A run's attempts come to one reason.

use std::time::Duration;

use super::tried::Tried;
use crate::finding::Finding;
use crate::metrics::Metric;
use crate::observation::Observation;
use crate::phase::Phase;
use crate::reason::Reason;
use crate::record::{Cleanup, Process};
use crate::sleep_log::SHORTEST_SLEEP;
use crate::text::human;

const WAVE_ADVICE: &str =
    "Large requests are degraded. Wait for the wave to pass before re-running jobs.";
const OUTAGE_ADVICE: &str =
    "The provider is down for this model. Use a fallback, or hold its jobs.";

/// This is what the verdict needs to know of a run's plan.
#[derive(Default)]
pub struct Subject<'a> {
    /// There is one for each target.
    pub target_names: Vec<&'a str>,
    pub prompt_chars: Option<u64>,
    pub slow_after: Option<Duration>,
    /// These are added to the summary.
    pub notes: Vec<&'a str>,
}

/// Gives the run's observation. `tried` must not be empty, and `control` is the small request, if one was sent.
pub fn combine(subject: &Subject, mut tried: Vec<Tried>, control: Option<&Tried>) -> Observation {
    let process = combined_process(&tried, control);
    // A retry that the spending ceiling refused does not hide the failure before it.
    tried.dedup_by(|later, earlier| {
        later.target == earlier.target && later.reason() == Reason::Blocked
    });
    let target = deciding_target(&tried);
    let other_endings = describe_other_endings(subject, &tried, target);
    tried.retain(|attempt| attempt.target == target);
    let deciding = tried.pop().expect("the deciding target was tried");

    let mut warnings = Vec::new();
    if deciding.reason().succeeded() {
        warnings = warnings_of_a_pass(subject, &deciding, &tried, &other_endings);
    }
    let mut seen = Observation {
        process,
        ..deciding.seen
    };
    warnings.extend(leak_warning(&seen));
    if let Some(chars) = subject.prompt_chars {
        explain_size(&mut seen, chars, deciding.timeout);
    }
    if !seen.reason().succeeded() && !other_endings.is_empty() {
        let name = subject.target_names[target];
        seen.finding.summary = format!("{name}: {}; {other_endings}", seen.finding.summary);
    }
    if let Some(control) = control {
        seen.details
            .add_evidence("control", control.reason().name());
        if target == control.target {
            explain_control(&mut seen.finding, control);
        }
    }
    for note in &subject.notes {
        seen.finding.append(note);
    }
    add_warnings(&mut seen, warnings);
    own_up_to_left_running(&mut seen);
    seen
}

/// A daemon that was left on purpose is no warning, but nothing confirms a cleanup while it runs.
fn own_up_to_left_running(seen: &mut Observation) {
    if seen.left_running == 0 {
        return;
    }
    let Some(process) = &mut seen.process else {
        return;
    };
    process.leaked += seen.left_running;
    process.cleanup = Cleanup::Unconfirmed;
    let names = seen.details.left_running.as_deref().unwrap_or_default();
    seen.finding.append(&format!("left running: {names}"));
}

/// Gives the last attempt on each target.
fn endings(tried: &[Tried]) -> impl Iterator<Item = &Tried> {
    tried
        .chunk_by(|first, second| first.target == second.target)
        .filter_map(<[_]>::last)
}

/// When all fail, the first target that really failed speaks for the run.
fn deciding_target(tried: &[Tried]) -> usize {
    let last = tried.last().expect("a run has an attempt");
    if last.reason().succeeded() || last.reason() == Reason::Interrupted {
        return last.target;
    }
    let first_failure = endings(tried).find(|ending| ending.reason().failed());
    first_failure.map_or(0, |ending| ending.target)
}

fn describe_other_endings(subject: &Subject, tried: &[Tried], deciding_target: usize) -> String {
    let described: Vec<_> = endings(tried)
        .filter(|ending| ending.target != deciding_target)
        .map(|ending| {
            format!(
                "{}: {}",
                subject.target_names[ending.target],
                ending.reason()
            )
        })
        .collect();
    described.join(", ")
}

/// `earlier` are the attempts on the same target before the one that passed.
fn warnings_of_a_pass(
    subject: &Subject,
    pass: &Tried,
    earlier: &[Tried],
    other_endings: &str,
) -> Vec<Finding> {
    let mut warnings = Vec::new();
    if pass.target > 0 {
        let name = subject.target_names[pass.target];
        warnings.push(Finding::new(
            Reason::Fallback,
            format!("served by the fallback {name} after {other_endings}"),
        ));
    }
    if let Some(previous) = earlier.last() {
        let summary = format!(
            "passed on attempt {} after {}",
            earlier.len() + 1,
            previous.reason()
        );
        warnings.push(Finding::new(Reason::Flaky, summary));
    }
    let wait = pass.seen.metrics.first_token().unwrap_or(pass.took);
    if let Some(limit) = subject.slow_after
        && wait > limit
    {
        warnings.push(Finding::new(
            Reason::Slow,
            format!("slower than {}", human::duration(limit)),
        ));
    }
    warnings
}

fn leak_warning(seen: &Observation) -> Option<Finding> {
    let process = seen.process.as_ref().filter(|process| process.leaked > 0)?;
    let count = human::plural(process.leaked as usize, "process");
    let names = match &seen.details.killed {
        Some(names) => format!(" ({names})"),
        None => String::new(),
    };
    let fate = match process.cleanup {
        Cleanup::Confirmed => "now killed",
        Cleanup::Unconfirmed => "and some may still run",
    };
    Some(Finding::new(
        Reason::Leaked,
        format!("left {count} behind{names}, {fate}"),
    ))
}

fn explain_size(seen: &mut Observation, chars: u64, timeout: Duration) {
    seen.metrics.set(Metric::PromptChars, chars);
    if seen.reason() == Reason::Deadline && seen.details.phase == Some(Phase::WaitingForFirstToken)
    {
        seen.finding.summary = format!(
            "no token in {} for {} chars",
            human::duration(timeout),
            human::count(chars)
        );
    }
}

/// Says what the small request shows about the failure of the large one.
fn explain_control(large: &mut Finding, control: &Tried) {
    if !large.reason.size_explains() {
        return;
    }
    let small = control.reason();
    let took = human::duration(control.took);
    if large.reason == Reason::TooLarge {
        if small.succeeded() {
            large.append(&format!("a small request answered in {took}"));
        }
        return;
    }
    // A rate limit does not count as down, since it could be the answer to our own large request, which is still open.
    let is_down = small.size_explains() || small == Reason::Connect;
    if small.succeeded() {
        large.append(&format!(
            "a small request answered in {took}, so only large requests are degraded"
        ));
        large.advice = Some(WAVE_ADVICE.to_owned());
    } else if is_down {
        large.append(&format!(
            "a small request failed too ({small} after {took}), so the provider is down"
        ));
        large.advice = Some(OUTAGE_ADVICE.to_owned());
    }
}

/// A failure outranks a warning, and warnings rank in their listed order. The others go in `details.warnings`.
fn add_warnings(seen: &mut Observation, mut warnings: Vec<Finding>) {
    if warnings.is_empty() {
        return;
    }
    warnings.sort_by_key(|warning| warning.reason);
    for warning in &warnings {
        seen.finding.append(&warning.summary);
    }
    let mut reasons: Vec<_> = warnings.iter().map(|warning| warning.reason).collect();
    if seen.reason().succeeded() {
        if seen.reason() != Reason::Ok {
            reasons.push(seen.reason());
            reasons.sort();
        }
        seen.finding.reason = reasons.remove(0);
    }
    if !reasons.is_empty() {
        let names: Vec<_> = reasons.iter().map(|reason| reason.name()).collect();
        seen.details.add_evidence("warnings", names);
    }
}

/// Withdraws a finding that sleep could explain, if the machine slept during the run or had only just woken.
pub fn excuse_sleep(seen: &mut Observation, slept: Duration, has_just_woken: bool) {
    let why = if slept >= SHORTEST_SLEEP {
        format!(
            "the machine slept for {} during the run",
            human::duration(slept)
        )
    } else if has_just_woken {
        "the machine had only just woken".to_owned()
    } else {
        return;
    };
    seen.details
        .add_evidence("unjudged_reason", seen.reason().name());
    seen.finding = Finding::new(
        Reason::Slept,
        format!("{why}, so this is not judged: {}", seen.finding.summary),
    );
}

/// Gives the last main attempt's process, with every attempt's leaks and the worst cleanup.
pub fn combined_process(tried: &[Tried], control: Option<&Tried>) -> Option<Process> {
    let last = tried
        .iter()
        .rev()
        .find_map(|attempt| attempt.seen.process.clone())?;
    let all = tried
        .iter()
        .chain(control)
        .filter_map(|attempt| attempt.seen.process.as_ref());
    Some(Process {
        leaked: all.clone().map(|process| process.leaked).sum(),
        cleanup: all.map(|process| process.cleanup).max()?,
        ..last
    })
}

#[cfg(test)]
mod tests;
