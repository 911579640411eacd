//! `hermes heal` shows a line for each probe that it sent and each job in trouble, and then a count.

use engine::workflows::hermes::Consent;
use engine::workflows::hermes::heal::{Fate, JobOutcome, Outcome};
use model::reason::Status;
use model::text::escape::plain;
use model::text::{cut, human};

use crate::output::palette::Palette;
use crate::output::phrases::{join_lines, join_sections};

const LONGEST_EVIDENCE: usize = 160;

pub fn text(outcome: &Outcome, consent: Consent, palette: Palette) -> String {
    let label = |status, word: &str| palette.status(status, format!("{word:<12}"));
    let mut lines = Vec::new();
    for problem in &outcome.problems {
        lines.push(format!(
            "{} {}",
            label(Status::Failing, "down"),
            plain(&problem.summary)
        ));
    }
    for probe in &outcome.probes {
        let result = plain(&format!(
            "{}: {}: {}",
            probe.probe, probe.reason, probe.summary
        ));
        lines.push(format!("{} {result}", label(probe.status, "probed")));
    }
    for job in &outcome.troubled {
        lines.push(format!(
            "{} {}",
            label(job.fate.status(), job.fate.into()),
            plain(&describe(job))
        ));
    }
    let next = outcome
        .next
        .iter()
        .map(|next| format!("{}:\n  {}", next.why, plain(&next.command)));
    join_sections([
        join_lines(lines),
        join_lines(next),
        conclusion(outcome, consent),
    ])
}

fn describe(job: &JobOutcome) -> String {
    let evidence = cut::chars_with_ellipsis(&job.summary, LONGEST_EVIDENCE);
    match (&job.why, job.fate) {
        (_, Fate::Repaired) => format!("{}: {evidence}", job.job),
        (Some(why), _) => format!("{}: {why}; {}: {evidence}", job.job, job.reason),
        (None, _) => format!("{}: {}: {evidence}", job.job, job.reason),
    }
}

fn conclusion(outcome: &Outcome, consent: Consent) -> String {
    let runs = format!(
        "{} of {}",
        human::plural(outcome.recorded, "new run"),
        human::plural(outcome.jobs, "job")
    );
    match consent {
        Consent::Given => format!("Recorded {runs}.\n"),
        Consent::Withheld => format!(
            "Nothing was changed. Add --yes to record {runs}, and to re-run any that are waiting.\n"
        ),
    }
}
