//! A Nagios plugin prints one line with performance data, then a line for each probe if there are several.

use model::metrics::Metric;
use model::reason::Status;
use model::record::{Record, worst};
use model::text::escape::plain;

use super::phrases::join_lines;
use super::text;

/// A metric goes into the performance data under this name and unit.
struct Measure {
    metric: Metric,
    name: &'static str,
    unit: &'static str,
}

const MEASURES: [Measure; 3] = [
    Measure {
        metric: Metric::FirstTokenMs,
        name: "first_token",
        unit: "ms",
    },
    Measure {
        metric: Metric::PromptTokens,
        name: "prompt_tokens",
        unit: "",
    },
    Measure {
        metric: Metric::CertDaysLeft,
        name: "cert_days_left",
        unit: "",
    },
];

pub fn render(records: &[Record]) -> String {
    let status = worst(records);
    let data: Vec<_> = records.iter().flat_map(performance_data).collect();
    let data = data.join(" ");
    if let [only] = records {
        return format!("{} | {data}\n", status_line(status, &describe(only)));
    }
    let headline = status_line(status, &text::totals(records));
    let details = records.iter().map(|record| escape(&describe(record)));
    format!("{headline} | {data}\n{}", join_lines(details))
}

/// This is for an error that left no record to show.
pub fn error(message: &str) -> String {
    status_line(Status::Unknown, message) + "\n"
}

fn status_line(status: Status, message: &str) -> String {
    let state = match status {
        Status::Ok => "OK",
        Status::Degraded => "WARNING",
        Status::Failing => "CRITICAL",
        Status::Unknown => "UNKNOWN",
    };
    format!("PROBE {state} - {}", escape(message))
}

fn describe(record: &Record) -> String {
    format!("{}: {}: {}", record.probe, record.reason, record.summary)
}

/// A bar would start the performance data.
fn escape(text: &str) -> String {
    plain(text).replace('|', "¦")
}

fn performance_data(record: &Record) -> Vec<String> {
    let label = record.probe.replace(['\'', '=', '|'], "_");
    let seconds = record.duration_ms as f64 / 1000.0;
    let mut data = vec![format!("'{label}'={seconds:.3}s;;;0")];
    for Measure { metric, name, unit } in MEASURES {
        if let Some(value) = record.metrics.get(metric) {
            data.push(format!("'{label}_{name}'={value}{unit};;;0"));
        }
    }
    data
}
