//! History is shown as a list of records, or as their summary.

use model::policy::summary::{Cause, ProbeSummary, Summary};
use model::policy::waves::Wave;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;

use super::local_clock::LocalClock;
use super::palette::Palette;
use super::phrases::{join_lines, join_sections, names, percent, spread};
use super::table::{self, Cell};
use super::{guard_use, hour_chart, job_use};

const MOST_WAVES: usize = 10;
const WAVES_TITLE: &str = "Waves (3 or more failing within 30 minutes)";

/// A row is much smaller than its record, so a long list keeps only the rows.
pub type Row = [Cell; 7];

pub fn row(record: &Record, clock: &LocalClock) -> Row {
    let summary = if record.details.cancelled {
        Cell::from(format!("(cancelled) {}", record.summary))
    } else {
        Cell::from(&record.summary)
    };
    [
        Cell::from(clock.date_and_time(record.started_at)),
        Cell::from(&record.probe),
        Cell::coloured(record.status, record.status.name()),
        Cell::from(record.reason.name()),
        Cell::from(human::milliseconds(record.duration_ms)),
        Cell::from(&record.id),
        summary,
    ]
}

pub fn list(rows: Vec<Row>, palette: Palette) -> String {
    if rows.is_empty() {
        return "No records match.\n".to_owned();
    }
    let headings = [
        "STARTED", "PROBE", "STATUS", "REASON", "TOOK", "ID", "SUMMARY",
    ];
    table::render(headings, rows, palette)
}

pub fn summary(summary: &Summary, palette: Palette, clock: &LocalClock) -> String {
    let mut sections = Vec::new();
    if !summary.probes.is_empty() || summary.guard.is_empty() {
        sections.push(probe_table(&summary.probes, palette));
    }
    sections.push(guard_use::table("GUARD", &summary.guard, palette));
    sections.push(job_use::table("HERMES JOB", &summary.hermes_jobs, palette));
    if !summary.causes.is_empty() {
        sections.push(cause_table(&summary.causes, palette));
        sections.push(hour_chart::render(&summary.failures_by_hour, palette));
    }
    if !summary.waves.is_empty() {
        sections.push(last_waves(&summary.waves, palette, clock));
    }
    join_sections(sections)
}

fn probe_table(probes: &[ProbeSummary], palette: Palette) -> String {
    let headings = [
        "PROBE",
        "RUNS",
        "SUCCESS",
        "FAILING",
        "UNKNOWN",
        "TOOK p50/p95/p99",
        "FIRST TOKEN p50/p95/p99",
    ];
    table::render(headings, probes.iter().map(probe_row), palette)
}

fn probe_row(probe: &ProbeSummary) -> [Cell; 7] {
    [
        Cell::from(&probe.probe),
        Cell::from(probe.runs.to_string()),
        Cell::from(percent(probe.success_rate)),
        Cell::from(probe.failing.to_string()),
        Cell::from(probe.unknown.to_string()),
        Cell::from(spread(probe.duration_ms)),
        Cell::from(spread(probe.first_token_ms)),
    ]
}

fn cause_table(causes: &[Cause], palette: Palette) -> String {
    let headings = ["CAUSE", "FAILURES", "PROBES"];
    table::render(headings, causes.iter().map(cause_row), palette)
}

fn cause_row(cause: &Cause) -> [Cell; 3] {
    [
        Cell::from(cause.reason.name()),
        Cell::from(cause.failures.to_string()),
        Cell::from(names(&cause.probes)),
    ]
}

fn last_waves(waves: &[Wave], palette: Palette, clock: &LocalClock) -> String {
    let left_out = waves.len().saturating_sub(MOST_WAVES);
    let title = if left_out == 0 {
        WAVES_TITLE.to_owned()
    } else {
        format!("{WAVES_TITLE}, the last {MOST_WAVES} of {}", waves.len())
    };
    let mut lines = vec![palette.bold(title)];
    for wave in &waves[left_out..] {
        let period = clock.period(wave.from, wave.to);
        lines.push(format!("  {period}  {}", plain(&names(&wave.jobs))));
    }
    join_lines(lines)
}
