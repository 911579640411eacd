//! The triage report.

use hermes::triage::Triage;
use model::reason::Status;
use model::text::escape::plain;
use model::text::human;

use super::history::{by_hour, names};
use super::table::{self, Cell};
use super::{LocalClock, Palette};

const LONGEST_EVIDENCE: usize = 160;

pub fn triage(report: &Triage, palette: Palette, clock: &LocalClock) -> String {
    let verdict = match report.problems.len() {
        0 => palette.status(Status::Ok, "No problems"),
        count => palette.status(Status::Failing, human::plural(count, "problem")),
    };
    let (runs, jobs) = (
        human::plural(report.runs, "run"),
        human::plural(report.jobs, "job"),
    );
    let mut text = format!(
        "{verdict} in {runs} of {jobs} since {} ({})\n",
        clock.date_and_time(report.since),
        plain(&report.home)
    );
    for wave in &report.waves {
        text += &format!(
            "\n{}, {}: {}\n",
            palette.bold(format_args!("Wave on {}", plain(&wave.provider))),
            clock.period(wave.from, wave.to),
            plain(&names(&wave.jobs))
        );
        if wave.scripts_stayed_green {
            text += "  Script jobs stayed green meanwhile, which points at the provider.\n";
        }
    }
    if !report.problems.is_empty() {
        let rows = report.problems.iter().map(|problem| {
            [
                format!(
                    "{}{}",
                    problem.job,
                    if problem.paused { " (paused)" } else { "" }
                )
                .into(),
                Cell::coloured(
                    Status::Failing,
                    problem.class.map_or("-", |class| class.name()),
                ),
                problem.reason.name().into(),
                clock.ago(problem.at).into(),
                problem.provider.as_deref().unwrap_or("-").into(),
                problem
                    .summary
                    .chars()
                    .take(LONGEST_EVIDENCE)
                    .collect::<String>()
                    .into(),
            ]
        });
        text += &format!(
            "\n{}",
            table::render(
                ["JOB", "CLASS", "REASON", "WHEN", "PROVIDER", "EVIDENCE"],
                rows,
                palette
            )
        );
    }
    text += &by_hour(&report.failures_by_hour, palette);
    let running = report
        .running
        .iter()
        .map(|run| format!("Healthy: {} is {}", run.job, run.summary));
    let cleared = (report.cleared > 0).then(|| {
        format!(
            "History: {} since cleared by a later run",
            human::plural(report.cleared, "failure")
        )
    });
    let asides: String = running
        .chain(cleared)
        .chain(report.notes.iter().map(|note| format!("Note: {note}")))
        .map(|line| plain(&line) + "\n")
        .collect();
    if !asides.is_empty() {
        text += &format!("\n{asides}");
    }
    text + &report.next.as_ref().map_or(String::new(), |step| {
        format!(
            "\n{}:\n  {}\n",
            step.why,
            palette.bold(plain(&step.command))
        )
    })
}
