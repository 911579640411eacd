//! A failure that is left to a person comes with a command that would work on it.

use std::path::Path;

use hermes::Home;
use model::policy::healing::WhyLeft;
use model::reason::Reason;

use super::review::ReviewedRun;

/// A failure that awaits its re-run has none, so that it hides no other advice in a message.
pub fn about(run: &ReviewedRun, home: &Home, folder: &Path) -> Option<String> {
    let report = run.report;
    if report.finding.reason.succeeded() || run.awaits_rerun() {
        return None;
    }
    let read_output = || {
        format!(
            "Read the output of {}: {}",
            run.job_name,
            hermes::listing_command(folder, &report.job_id)
        )
    };
    let is_jobs_own_fault = report.blamed.is_none() && report.finding.reason != Reason::Zombie;
    Some(match run.why_left() {
        Some(WhyLeft::StillRunning | WhyLeft::NoFailedRun | WhyLeft::NeverStarted(_)) => {
            format!(
                "See what Hermes is doing: {}",
                home.command(&["hermes", "triage"])
            )
        }
        None
        | Some(
            WhyLeft::Unscheduled
            | WhyLeft::Forbidden
            | WhyLeft::TurnedOff
            | WhyLeft::RepeatLimited
            | WhyLeft::WouldNotHelp,
        ) => read_output(),
        Some(_) if is_jobs_own_fault => read_output(),
        Some(why) => rerun_advice(run, why, home),
    })
}

/// With no job named, `rerun` takes the last day's transient faults, and so must probe for all of them.
fn rerun_advice(run: &ReviewedRun, why: &WhyLeft, home: &Home) -> String {
    let report = run.report;
    let is_unprobeable = matches!(why, WhyLeft::Unprobeable(_));
    let mut words = vec!["hermes", "rerun"];
    let mut subject = "what needs a person";
    if is_unprobeable || *why == WhyLeft::TooOld || !report.is_transient {
        words.push(&report.job_id);
        subject = &run.job_name;
    }
    if !report.is_transient {
        words.push("--any-failure");
    }
    if is_unprobeable {
        words.push("--skip-probe");
    } else {
        words.extend(["--wait", "2h"]);
    }
    words.push("--yes");
    format!(
        "To re-run {subject}, once that is safe: {}",
        home.command(&words)
    )
}
