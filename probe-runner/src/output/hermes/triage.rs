//! The triage report says what is wrong with Hermes's jobs, and what to type next.

use hermes::triage::{NextStep, Problem, ProviderWave, Triage};
use model::reason::Status;
use model::text::escape::plain;
use model::text::{cut, human};

use crate::output::hour_chart;
use crate::output::local_clock::LocalClock;
use crate::output::palette::Palette;
use crate::output::phrases::{join_lines, join_sections, names, or_no_value};
use crate::output::table::{self, Cell};

const LONGEST_EVIDENCE: usize = 160;
const SCRIPTS_STAYED_GREEN: &str =
    "  Script jobs stayed green meanwhile, which points at the provider.";

pub fn triage(report: &Triage, palette: Palette, clock: &LocalClock) -> String {
    let mut sections = vec![headline(report, palette, clock)];
    for wave in &report.waves {
        sections.push(wave_section(wave, palette, clock));
    }
    if !report.problems.is_empty() {
        sections.push(problem_table(&report.problems, palette, clock));
    }
    sections.push(hour_chart::render(&report.failures_by_hour, palette));
    sections.push(asides(report));
    if let Some(step) = &report.next {
        sections.push(next_step(step, palette));
    }
    join_sections(sections)
}

fn headline(report: &Triage, palette: Palette, clock: &LocalClock) -> String {
    let verdict = match report.problems.len() {
        0 => palette.status(Status::Ok, "No problems"),
        count => palette.status(Status::Failing, human::plural(count, "problem")),
    };
    let runs = human::plural(report.runs, "run");
    let jobs = human::plural(report.jobs, "job");
    let since = clock.date_and_time(report.since);
    let home = plain(&report.home);
    format!("{verdict} in {runs} of {jobs} since {since} ({home})\n")
}

fn wave_section(wave: &ProviderWave, palette: Palette, clock: &LocalClock) -> String {
    let title = palette.bold(format_args!("Wave on {}", plain(&wave.provider)));
    let period = clock.period(wave.from, wave.to);
    let jobs = plain(&names(&wave.jobs));
    let mut lines = vec![format!("{title}, {period}: {jobs}")];
    if wave.scripts_stayed_green {
        lines.push(SCRIPTS_STAYED_GREEN.to_owned());
    }
    join_lines(lines)
}

fn problem_table(problems: &[Problem], palette: Palette, clock: &LocalClock) -> String {
    let headings = ["JOB", "CLASS", "REASON", "WHEN", "PROVIDER", "EVIDENCE"];
    let rows = problems.iter().map(|problem| problem_row(problem, clock));
    table::render(headings, rows, palette)
}

fn problem_row(problem: &Problem, clock: &LocalClock) -> [Cell; 6] {
    let paused = if problem.paused { " (paused)" } else { "" };
    [
        Cell::from(format!("{}{paused}", problem.job)),
        Cell::coloured(Status::Failing, or_no_value(problem.class)),
        Cell::from(problem.reason.name()),
        Cell::from(clock.ago(problem.at)),
        Cell::from(or_no_value(problem.provider.as_ref())),
        Cell::from(cut::first_chars(&problem.summary, LONGEST_EVIDENCE)),
    ]
}

fn asides(report: &Triage) -> String {
    let mut lines = Vec::new();
    for run in &report.running {
        let label = if run.progressing {
            "Healthy"
        } else {
            "Waiting"
        };
        lines.push(format!("{label}: {} is {}", run.job, run.summary));
    }
    if report.cleared > 0 {
        let failures = human::plural(report.cleared, "failure");
        lines.push(format!("History: {failures} since cleared by a later run"));
    }
    for note in &report.notes {
        lines.push(format!("Note: {note}"));
    }
    join_lines(lines.iter().map(|line| plain(line)))
}

fn next_step(step: &NextStep, palette: Palette) -> String {
    let command = palette.bold(plain(&step.command));
    format!("{}:\n  {command}\n", step.why)
}
