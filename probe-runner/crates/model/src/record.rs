//! Each run has one record, which is printed and stored.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use crate::details::Details;
use crate::finding::Finding;
use crate::kind::Kind;
use crate::metrics::Metrics;
use crate::reason::{Class, Reason, Status};
use crate::time::{Millis, Time};
use crate::watch::Watch;

pub const SCHEMA: u32 = 1;
const LOST_SUMMARY: &str =
    "probe-runner was killed, or the machine went down, before this run had a result";
const REQUIRED_FIELDS: [&str; 7] = [
    "schema",
    "id",
    "probe",
    "kind",
    "reason",
    "started_at",
    "duration_ms",
];

/// One run of a probe, a job or a call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub schema: u32,
    pub id: String,
    pub probe: String,
    /// A probe kind, `job`, `call`, `guard`, `hermes-job` or `hermes-heal`.
    #[schemars(with = "String")]
    pub kind: Kind,
    /// Follows from `reason`.
    #[serde(default = "unknown_status")]
    pub status: Status,
    /// Follows from `reason`.
    #[serde(default)]
    pub class: Option<Class>,
    pub reason: Reason,
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub advice: Option<String>,
    pub started_at: Time,
    pub duration_ms: u64,
    #[serde(default)]
    pub attempts: Vec<Attempt>,
    /// Null when nothing started.
    #[serde(default)]
    pub process: Option<Process>,
    #[serde(default)]
    pub output: Output,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Number>")]
    pub metrics: Metrics,
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    pub details: Details,
    /// Absent for a run with no name of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watch: Option<Watch>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub attempt: u32,
    pub role: Role,
    pub reason: Reason,
    pub started_at: Time,
    /// Null for a job with no deadline.
    pub timeout_ms: Option<u64>,
    pub duration_ms: u64,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// The provider's scheme, host and port.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    pub provider_request_id: Option<String>,
    /// The id that we sent, which exists even when the provider never answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_request_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt_chars: Option<u64>,
    /// The provider's spending ceiling at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens_per_day: Option<u64>,
    /// Tokens spent: as the provider reported them, else our estimate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Skips::is_nothing")]
    pub skips: Skips,
}

/// An attempt may show too little about its provider to move a breaker, or to raise or end an alert.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Skips {
    pub breaker: bool,
    pub alerts: bool,
}

impl Skips {
    pub const BOTH: Self = Self {
        breaker: true,
        alerts: true,
    };

    #[expect(
        clippy::trivially_copy_pass_by_ref,
        reason = "serde passes a reference"
    )]
    fn is_nothing(&self) -> bool {
        !self.breaker && !self.alerts
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Main,
    /// The small request that shows whether only large ones fail.
    Control,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    /// Processes that outlived the one we started.
    pub leaked: u32,
    pub cleanup: Cleanup,
}

/// Confirmed only when a last look found no process left.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Cleanup {
    Confirmed,
    Unconfirmed,
}

/// The head and tail of each stream.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
}

fn unknown_status() -> Status {
    Status::Unknown
}

impl Record {
    /// Begins a run that starts now. Until it concludes, this is what would be true if we were killed.
    pub fn begin(id: String, probe: &str, kind: Kind, now: Millis) -> Self {
        let reason = Reason::Lost;
        Self {
            schema: SCHEMA,
            id,
            probe: probe.to_owned(),
            kind,
            status: reason.status(),
            class: reason.class(),
            reason,
            summary: LOST_SUMMARY.to_owned(),
            advice: None,
            started_at: Time(now),
            duration_ms: 0,
            attempts: Vec::new(),
            process: Some(Process {
                exit_code: None,
                signal: None,
                leaked: 0,
                cleanup: Cleanup::Unconfirmed,
            }),
            output: Output::default(),
            metrics: Metrics::default(),
            details: Details::default(),
            watch: None,
        }
    }

    /// Reads what a later version may have written. An optional field that we cannot read is left out.
    pub fn from_stored(json: &str) -> serde_json::Result<Self> {
        let mut record: Self =
            serde_json::from_str(json).or_else(|_| Self::from_readable_fields(json))?;
        record.class = record.class.or(record.reason.class());
        Ok(record)
    }

    fn from_readable_fields(json: &str) -> serde_json::Result<Self> {
        let stored: Map<String, Value> = serde_json::from_str(json)?;
        let (mut readable, optional): (Map<_, _>, Map<_, _>) = stored
            .into_iter()
            .partition(|(name, _)| REQUIRED_FIELDS.contains(&name.as_str()));
        for (name, value) in optional {
            readable.insert(name.clone(), value);
            if Self::deserialize(&readable).is_err() {
                readable.shift_remove(&name);
            }
        }
        Self::deserialize(&readable)
    }

    pub fn set_reason(&mut self, reason: Reason) {
        self.reason = reason;
        self.class = reason.class();
        self.status = reason.status();
    }

    pub fn conclude(&mut self, finding: Finding) {
        self.set_reason(finding.reason);
        self.summary = finding.summary;
        self.advice = finding.advice;
    }

    pub fn ended_at(&self) -> Millis {
        self.started_at.0.saturating_add_unsigned(self.duration_ms)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a record is plain data")
    }
}

impl Attempt {
    pub fn ended_at(&self) -> Millis {
        self.started_at.0.saturating_add_unsigned(self.duration_ms)
    }
}

impl Cleanup {
    pub fn confirmed_if(is_confirmed: bool) -> Self {
        if is_confirmed {
            Self::Confirmed
        } else {
            Self::Unconfirmed
        }
    }
}

/// Gives the worst status of several, or `ok` of none.
pub fn worst<'a>(records: impl IntoIterator<Item = &'a Record>) -> Status {
    records
        .into_iter()
        .map(|record| record.status)
        .max()
        .unwrap_or(Status::Ok)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stored() -> Value {
        json!(Record::begin("id".to_owned(), "backup", Kind::JOB, 0))
    }

    #[test]
    fn an_optional_field_that_cannot_be_read_is_left_out() {
        let mut stored = stored();
        stored["process"]["cleanup"] = json!("partial");
        let record = Record::from_stored(&stored.to_string()).unwrap();
        assert!(record.process.is_none());
        assert_eq!(record.summary, LOST_SUMMARY);
    }

    #[test]
    fn a_required_field_that_cannot_be_read_is_an_error() {
        let mut stored = stored();
        stored["started_at"] = json!("yesterday");
        assert!(Record::from_stored(&stored.to_string()).is_err());
    }
}
