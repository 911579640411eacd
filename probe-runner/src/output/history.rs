//! Lists of records, and their summary.

use model::policy::summary::{Percentiles, Summary};
use model::record::Record;
use model::text::escape::plain;
use model::text::human;

use super::table::{self, Cell};
use super::{LocalClock, Palette};

const BAR_WIDTH: usize = 40;
const MOST_WAVES: usize = 10;

pub fn row(record: &Record, clock: &LocalClock) -> [Cell; 7] {
    let cancelled = if record.details.cancelled {
        "(cancelled) "
    } else {
        ""
    };
    [
        clock.date_and_time(record.started_at).into(),
        (&record.probe).into(),
        Cell::coloured(record.status, record.status.name()),
        record.reason.name().into(),
        human::milliseconds(record.duration_ms).into(),
        (&record.id).into(),
        format!("{cancelled}{}", record.summary).into(),
    ]
}

pub fn list(rows: Vec<[Cell; 7]>, palette: Palette) -> String {
    table::render(
        [
            "STARTED", "PROBE", "STATUS", "REASON", "TOOK", "ID", "SUMMARY",
        ],
        rows,
        palette,
    )
}

pub fn summary(summary: &Summary, palette: Palette, clock: &LocalClock) -> String {
    let rows = summary.probes.iter().map(|probe| {
        let counts = [probe.runs, probe.failing, probe.unknown].map(|count| count.to_string());
        let [runs, failing, unknown] = counts.map(Cell::from);
        [
            (&probe.probe).into(),
            runs,
            percent(probe.success_rate).into(),
            failing,
            unknown,
            spread(probe.duration_ms).into(),
            spread(probe.first_token_ms).into(),
        ]
    });
    let mut text = table::render(
        [
            "PROBE",
            "RUNS",
            "SUCCESS",
            "FAILING",
            "UNKNOWN",
            "TOOK p50/p95/p99",
            "FIRST TOKEN p50/p95/p99",
        ],
        rows,
        palette,
    );
    if !summary.causes.is_empty() {
        let rows = summary.causes.iter().map(|cause| {
            [
                cause.reason.name().into(),
                cause.failures.to_string().into(),
                names(&cause.probes).into(),
            ]
        });
        text += &format!(
            "\n{}",
            table::render(["CAUSE", "FAILURES", "PROBES"], rows, palette)
        );
        text += &by_hour(&summary.failures_by_hour, palette);
    }
    if !summary.waves.is_empty() {
        let part = if summary.waves.len() > MOST_WAVES {
            format!(", the last {MOST_WAVES} of {}", summary.waves.len())
        } else {
            String::new()
        };
        text += &format!(
            "\n{}\n",
            palette.bold(format_args!(
                "Waves (3 or more failing within 30 minutes){part}"
            ))
        );
    }
    for wave in &summary.waves[summary.waves.len().saturating_sub(MOST_WAVES)..] {
        text += &format!(
            "  {}  {}\n",
            clock.period(wave.from, wave.to),
            plain(&names(&wave.jobs))
        );
    }
    text
}

pub fn by_hour(failures: &[usize; 24], palette: Palette) -> String {
    let most = failures.iter().copied().max().unwrap_or(0).max(BAR_WIDTH);
    let bar = |(hour, count): (usize, &usize)| {
        format!(
            "  {hour:02}:00  {} {count}\n",
            "█".repeat((count * BAR_WIDTH).div_ceil(most))
        )
    };
    let bars: String = failures
        .iter()
        .enumerate()
        .filter(|(_, count)| **count > 0)
        .map(bar)
        .collect();
    if bars.is_empty() {
        bars
    } else {
        format!(
            "\n{}\n{bars}",
            palette.bold("Failures by hour of day (local time)")
        )
    }
}

/// Rounded down, so that 100% means no failure.
pub fn percent(share: Option<f64>) -> String {
    share.map_or("-".to_owned(), |share| {
        format!("{}%", (share * 1000.0 + 1e-9).floor() / 10.0)
    })
}

pub fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter().map(String::as_str);
    let first = names.by_ref().take(12).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

fn spread(percentiles: Option<Percentiles>) -> String {
    percentiles.map_or("-".to_owned(), |Percentiles { p50, p95, p99 }| {
        [p50, p95, p99].map(human::milliseconds).join(" / ")
    })
}
