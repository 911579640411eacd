//! Prometheus's text format is for a textfile collector or a Pushgateway.

use model::metrics::Metric;
use model::record::Record;
use model::time::DAY;

use super::phrases::join_lines;

const PREFIX: &str = "probe_runner_";

/// This is a gauge with one sample for each record that has the value.
struct Measure {
    name: &'static str,
    help: &'static str,
    read: fn(&Record) -> Option<f64>,
}

const MEASURES: [Measure; 7] = [
    Measure {
        name: "status",
        help: "The last result: 0 ok, 1 degraded, 2 failing, 3 unknown.",
        read: |record| Some(record.status.exit_code().into()),
    },
    Measure {
        name: "success",
        help: "1 if the last run got its work done.",
        read: |record| Some(record.reason.succeeded().into()),
    },
    Measure {
        name: "last_run_timestamp_seconds",
        help: "When the last run started.",
        read: |record| Some(record.started_at.0 as f64 / 1000.0),
    },
    Measure {
        name: "duration_seconds",
        help: "How long the last run took.",
        read: |record| Some(record.duration_ms as f64 / 1000.0),
    },
    Measure {
        name: "first_token_seconds",
        help: "How long the last run waited for a token.",
        read: |record| Some(metric(record, Metric::FirstTokenMs)? / 1000.0),
    },
    Measure {
        name: "prompt_tokens",
        help: "How many tokens the provider read in the last run.",
        read: |record| metric(record, Metric::PromptTokens),
    },
    Measure {
        name: "certificate_left_seconds",
        help: "How long the certificate was still valid, in whole days.",
        read: |record| Some(metric(record, Metric::CertDaysLeft)? * DAY.as_secs_f64()),
    },
];

pub fn render(records: &[Record]) -> String {
    let mut text = String::new();
    for measure in &MEASURES {
        text += &measured(measure, records);
    }
    text + &reasons(records)
}

fn measured(measure: &Measure, records: &[Record]) -> String {
    let mut gauge = Gauge::new(measure.name, measure.help);
    for record in records {
        if let Some(value) = (measure.read)(record) {
            gauge.add(&[label("probe", &record.probe)], value);
        }
    }
    gauge.render()
}

fn reasons(records: &[Record]) -> String {
    let mut gauge = Gauge::new("reason_info", "The reason for the last result.");
    for record in records {
        let labels = [
            label("probe", &record.probe),
            label("kind", record.kind.name()),
            label("reason", record.reason.name()),
        ];
        gauge.add(&labels, 1.0);
    }
    gauge.render()
}

fn metric(record: &Record, metric: Metric) -> Option<f64> {
    record.metrics.get(metric)?.as_f64()
}

pub fn label(name: &str, value: &str) -> String {
    let escaped = value
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("{name}=\"{escaped}\"")
}

pub struct Gauge {
    name: &'static str,
    help: &'static str,
    samples: Vec<String>,
}

impl Gauge {
    pub fn new(name: &'static str, help: &'static str) -> Self {
        Self {
            name,
            help,
            samples: Vec::new(),
        }
    }

    /// Each of the labels is made by [`label`].
    pub fn add(&mut self, labels: &[String], value: f64) {
        let labels = labels.join(",");
        let sample = format!("{PREFIX}{}{{{labels}}} {value}", self.name);
        self.samples.push(sample);
    }

    /// Gives nothing if there is no sample.
    pub fn render(self) -> String {
        if self.samples.is_empty() {
            return String::new();
        }
        let help = format!("# HELP {PREFIX}{} {}", self.name, self.help);
        let kind = format!("# TYPE {PREFIX}{} gauge", self.name);
        join_lines([help, kind].into_iter().chain(self.samples))
    }
}
