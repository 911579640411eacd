//! A record's `details` are typed here, and become a JSON object only when they are written.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::phase::Phase;

type Object = Map<String, Value>;

/// Whatever a decision rests on has a field. The rest is evidence, which is there to be shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Object", into = "Object")]
pub struct Details {
    /// This is how far an attempt got, if it did not succeed.
    pub phase: Option<Phase>,
    /// We sent this id, so it exists even when the provider never answered.
    pub client_request_id: Option<String>,
    pub provider_request_id: Option<String>,
    /// These programs were killed, apart from the one that we started.
    pub killed: Option<String>,
    pub left_running: Option<String>,
    /// This is the input file of a `call`.
    pub unit: Option<String>,
    /// The client of a guard call asked for this provider and this model. A job has the provider of its own guard.
    pub provider: Option<String>,
    pub model: Option<String>,
    /// The fault is this machine's, so no other provider could do better.
    pub local_fault: bool,
    /// The run was interrupted because a `wait` ran out of time.
    pub wait_expired: bool,
    /// The run was interrupted because we got this signal.
    pub interrupted_by: Option<String>,
    /// A job was blocked, or failed, because the run with this id did.
    pub caused_by: Option<String>,
    pub healing: Healing,
    /// Somebody has taken this failure out of the summaries.
    pub cancelled: bool,
    /// Of a record that was read back, this is all that it had, so that it is written again whole and in its order.
    evidence: Object,
}

/// This is what `hermes heal` has to do with one of Hermes's runs.
#[derive(Clone, Debug, Default)]
pub struct Healing {
    /// It had this run made, to repeat one that failed.
    pub is_rerun: bool,
    pub awaits_rerun: bool,
    /// It leaves this failure alone, for this reason.
    pub needs_person: Option<String>,
    /// The run has an earlier record, and this one only says that it needs a person after all, or gives its job's new name.
    pub is_restated: bool,
}

impl Details {
    pub fn add_evidence(&mut self, name: &str, value: impl Into<Value>) {
        self.evidence.insert(name.to_owned(), value.into());
    }

    /// Gives a kind of probe its own evidence back, as the type that it has for it.
    pub fn evidence_as<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.evidence).ok()
    }

    /// Adds what was known before the run began.
    pub fn follow(&mut self, planned: Self) {
        let seen = std::mem::replace(&mut self.evidence, planned.evidence);
        self.evidence.extend(seen);
        self.unit = planned.unit;
        self.provider = planned.provider;
        self.model = planned.model;
    }

    pub fn to_object(&self) -> Object {
        self.clone().into()
    }
}

impl From<Object> for Details {
    /// A value of an unexpected type is no error, since a later version may have written it.
    fn from(object: Object) -> Self {
        Self {
            phase: field(&object, "phase"),
            client_request_id: field(&object, "client_request_id"),
            provider_request_id: field(&object, "provider_request_id"),
            killed: field(&object, "killed"),
            left_running: field(&object, "left_running"),
            unit: field(&object, "unit"),
            provider: field(&object, "provider"),
            model: field(&object, "model"),
            interrupted_by: field(&object, "interrupted_by"),
            caused_by: field(&object, "caused_by"),
            healing: Healing {
                is_rerun: field(&object, "rerun").unwrap_or(false),
                awaits_rerun: field(&object, "awaits_rerun").unwrap_or(false),
                needs_person: field(&object, "needs_person"),
                is_restated: field(&object, "restated").unwrap_or(false),
            },
            local_fault: field(&object, "local_fault").unwrap_or(false),
            wait_expired: field(&object, "wait_expired").unwrap_or(false),
            cancelled: field(&object, "cancelled").unwrap_or(false),
            evidence: object,
        }
    }
}

impl From<Details> for Object {
    fn from(details: Details) -> Self {
        let flag = |is_set: bool| is_set.then_some(Value::Bool(true));
        let fields = [
            (
                "phase",
                details.phase.map(|phase| Value::from(phase.to_string())),
            ),
            (
                "client_request_id",
                details.client_request_id.map(Value::from),
            ),
            (
                "provider_request_id",
                details.provider_request_id.map(Value::from),
            ),
            ("killed", details.killed.map(Value::from)),
            ("left_running", details.left_running.map(Value::from)),
            ("unit", details.unit.map(Value::from)),
            ("provider", details.provider.map(Value::from)),
            ("model", details.model.map(Value::from)),
            ("interrupted_by", details.interrupted_by.map(Value::from)),
            ("caused_by", details.caused_by.map(Value::from)),
            (
                "needs_person",
                details.healing.needs_person.map(Value::from),
            ),
            ("rerun", flag(details.healing.is_rerun)),
            ("awaits_rerun", flag(details.healing.awaits_rerun)),
            ("restated", flag(details.healing.is_restated)),
            ("local_fault", flag(details.local_fault)),
            ("wait_expired", flag(details.wait_expired)),
            ("cancelled", flag(details.cancelled)),
        ];
        let mut object = details.evidence;
        for (name, value) in fields {
            if let Some(value) = value {
                object.insert(name.to_owned(), value);
            }
        }
        object
    }
}

fn field<T: DeserializeOwned>(object: &Object, name: &str) -> Option<T> {
    T::deserialize(object.get(name)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_details_are_read_as_types() {
        let details: Details =
            serde_json::from_str(r#"{"phase":"connecting","cancelled":true}"#).unwrap();
        assert_eq!(details.phase, Some(Phase::Connecting));
        assert!(details.cancelled);
        assert!(!details.wait_expired);
    }

    #[test]
    fn what_was_stored_is_written_back_as_it_was() {
        for stored in [
            r#"{"ret":0,"phase":"waiting for WeChat","new":[1],"killed":"sleep"}"#,
            r#"{"phase":7,"cancelled":"maybe","local_fault":false}"#,
        ] {
            let details: Details = serde_json::from_str(stored).unwrap();
            assert_eq!(serde_json::to_string(&details).unwrap(), stored);
        }
    }
}
