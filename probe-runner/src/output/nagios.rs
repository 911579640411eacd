//! The Nagios plugin format: one line with performance data, then a line for each probe.

use model::metrics::Metric;
use model::reason::Status;
use model::record::{Record, worst};
use model::text::escape::plain;

use super::text;

pub fn render(records: &[Record]) -> String {
    let state = match worst(records) {
        Status::Ok => "OK",
        Status::Degraded => "WARNING",
        Status::Failing => "CRITICAL",
        Status::Unknown => "UNKNOWN",
    };
    // A bar would start the performance data.
    let line = |record: &Record| {
        plain(&format!(
            "{}: {}: {}",
            record.probe, record.reason, record.summary
        ))
        .replace('|', "¦")
    };
    let (headline, more) = match records {
        [only] => (line(only), String::new()),
        _ => (
            text::totals(records),
            records.iter().map(|record| line(record) + "\n").collect(),
        ),
    };
    format!(
        "PROBE {state} - {headline} | {}\n{more}",
        records
            .iter()
            .flat_map(performance)
            .collect::<Vec<_>>()
            .join(" ")
    )
}

fn performance(record: &Record) -> Vec<String> {
    let label = record.probe.replace(['\'', '=', '|'], "_");
    let mut data = vec![format!(
        "'{label}'={:.3}s;;;0",
        record.duration_ms as f64 / 1000.0
    )];
    let metrics = [
        (Metric::FirstTokenMs, "first_token", "ms"),
        (Metric::PromptTokens, "prompt_tokens", ""),
        (Metric::CertDaysLeft, "cert_days_left", ""),
    ];
    data.extend(metrics.into_iter().filter_map(|(metric, name, unit)| {
        Some(format!(
            "'{label}_{name}'={}{unit};;;0",
            record.metrics.get(metric)?
        ))
    }));
    data
}
