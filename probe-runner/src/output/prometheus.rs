//! The Prometheus text format, for a textfile collector or a Pushgateway.

use std::fmt::Write;

use model::metrics::Metric;
use model::record::Record;

type Reading = fn(&Record) -> Option<f64>;

#[rustfmt::skip]
const GAUGES: [(&str, &str, Reading); 7] = [
    ("status", "The last result: 0 ok, 1 degraded, 2 failing, 3 unknown.", |record| Some(record.status.exit_code().into())),
    ("success", "1 if the last run got its work done.", |record| Some(record.reason.succeeded().into())),
    ("last_run_timestamp_seconds", "When the last run started.", |record| Some(record.started_at.0 as f64 / 1000.0)),
    ("duration_seconds", "How long the last run took.", |record| Some(record.duration_ms as f64 / 1000.0)),
    ("first_token_seconds", "How long the last run waited for a token.", |record| Some(metric(record, Metric::FirstTokenMs)? / 1000.0)),
    ("prompt_tokens", "How many tokens the provider read in the last run.", |record| metric(record, Metric::PromptTokens)),
    ("certificate_left_seconds", "How long the certificate was still valid, in whole days.", |record| Some(metric(record, Metric::CertDaysLeft)? * 86_400.0)),
];

pub fn render(records: &[Record]) -> String {
    let mut text = String::new();
    for (name, help, read) in GAUGES {
        text += &gauge(
            name,
            help,
            records
                .iter()
                .filter_map(|record| Some((vec![("probe", record.probe.as_str())], read(record)?))),
        );
    }
    let reasons = records.iter().map(|record| {
        (
            vec![
                ("probe", record.probe.as_str()),
                ("kind", record.kind.name()),
                ("reason", record.reason.name()),
            ],
            1.0,
        )
    });
    text + &gauge("reason_info", "The reason for the last result.", reasons)
}

/// Nothing, if there is no sample.
pub fn gauge<'a>(
    name: &str,
    help: &str,
    samples: impl Iterator<Item = (Vec<(&'a str, &'a str)>, f64)>,
) -> String {
    let mut text = String::new();
    for (labels, value) in samples {
        if text.is_empty() {
            text = format!("# HELP probe_runner_{name} {help}\n# TYPE probe_runner_{name} gauge\n");
        }
        let label = |(name, value): (&str, &str)| {
            format!(
                "{name}=\"{}\"",
                value
                    .replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('\n', "\\n")
            )
        };
        let _ = writeln!(
            text,
            "probe_runner_{name}{{{}}} {value}",
            labels.into_iter().map(label).collect::<Vec<_>>().join(",")
        );
    }
    text
}

fn metric(record: &Record, metric: Metric) -> Option<f64> {
    record.metrics.get(metric)?.as_f64()
}
