//! What the evidence leaves out of a record is listed by name.

use model::record::{Cleanup, Process, Record};
use model::text::escape::plain;
use serde_json::Value;

use crate::output::local_clock::LocalClock;
use crate::output::palette::Palette;
use crate::output::phrases::join_lines;

pub fn facts(record: &Record, palette: Palette, clock: &LocalClock) -> String {
    let fact = |name: &str, value: &str| fact_line(name, value, palette);
    let started = clock.date_and_time(record.started_at);
    let ago = clock.ago(record.started_at);
    let mut lines = vec![
        fact("id", &record.id),
        fact("kind", record.kind.name()),
        fact("started", &format!("{started} ({ago})")),
    ];
    if let Some(process) = &record.process {
        lines.push(fact("process", &describe_process(process)));
    }
    for (name, value) in record.metrics.iter() {
        lines.push(fact(name, &value.to_string()));
    }
    for (name, value) in record.details.to_object() {
        lines.push(fact(&name, &unquoted(value)));
    }
    join_lines(lines)
}

fn fact_line(name: &str, value: &str, palette: Palette) -> String {
    let name = palette.dim(format_args!("{:<20}", plain(name)));
    format!("  {name} {}", plain(value))
}

fn describe_process(process: &Process) -> String {
    let mut parts = Vec::new();
    if let Some(code) = process.exit_code {
        parts.push(format!("exit code {code}"));
    }
    if let Some(signal) = &process.signal {
        parts.push(format!("signal {signal}"));
    }
    parts.push(format!("{} leaked", process.leaked));
    let cleanup = match process.cleanup {
        Cleanup::Confirmed => "cleanup confirmed",
        Cleanup::Unconfirmed => "cleanup unconfirmed",
    };
    parts.push(cleanup.to_owned());
    parts.join(", ")
}

fn unquoted(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
