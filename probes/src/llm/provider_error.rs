//! This finds a provider's error in the many shapes that it takes, and has it classified.

use std::time::Duration;

use hyper::HeaderMap;
use jiff::Timestamp;
use model::classify::{Complaint, classify};
use model::finding::Failure;
use serde_json::Value;

use super::stated_wait;

/// These fields describe an error. Others may echo the request, whose words must not decide the verdict.
const DESCRIPTIVE_FIELDS: [&str; 18] = [
    "error",
    "errors",
    "base_resp",
    "type",
    "code",
    "status",
    "error_code",
    "message",
    "msg",
    "status_msg",
    "error_msg",
    "detail",
    "details",
    "param",
    "loc",
    "reason",
    "violations",
    "quotaId",
];
/// A value that is in no wire's shape is an error if it has one of these.
const MESSAGE_FIELDS: [&str; 4] = ["detail", "msg", "message", "error_msg"];

/// This says why a reply is no answer.
#[derive(Debug, thiserror::Error)]
#[error("{failure}")]
pub struct ReplyError {
    pub failure: Failure,
    /// The provider said this, if the error is one that it reported.
    pub provider_words: Option<String>,
}

impl From<Failure> for ReplyError {
    fn from(failure: Failure) -> Self {
        Self {
            failure,
            provider_words: None,
        }
    }
}

/// Finds the error that a JSON value reports under a successful status, if it reports one.
pub fn inside_success(value: &Value, event_name: &[u8]) -> Option<ReplyError> {
    for inner in [&value["response"], &value["choices"][0]] {
        if is_set(&inner["error"]) {
            return Some(diagnose(None, inner, None));
        }
    }
    if event_name == b"error" || calls_itself_an_error(value) || is_bare_message(value) {
        return Some(diagnose(None, value, None));
    }
    None
}

/// Reads the reply that came with a status other than success.
pub fn under_status(status: u16, headers: &HeaderMap, body: &[u8]) -> ReplyError {
    let text = String::from_utf8_lossy(body);
    let error = explanation_in(&text).unwrap_or_else(|| text.trim().into());
    diagnose(Some(status), &error, stated_wait::retry_after(headers))
}

fn calls_itself_an_error(value: &Value) -> bool {
    is_set(&value["error"])
        || value["type"] == "error"
        || value["object"] == "error"
        || is_nonzero(&value["base_resp"]["status_code"])
}

fn is_bare_message(value: &Value) -> bool {
    if !value["choices"].is_null() || !value["type"].is_null() {
        return false;
    }
    MESSAGE_FIELDS
        .iter()
        .any(|name| value[name].is_string() || value[name].is_array())
}

/// A healthy reply may carry an `error` whose fields are all empty.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => *flag,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields
            .values()
            .any(|field| is_set(field) || is_nonzero(field)),
        Value::Null | Value::Number(_) => false,
    }
}

fn is_nonzero(code: &Value) -> bool {
    code.as_i64().is_some_and(|code| code != 0)
}

/// Gives the first JSON object in the text, if it describes an error.
fn explanation_in(text: &str) -> Option<Value> {
    let start = text.find('{')?;
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
    let value = values.next()?.ok()?;
    let describes = DESCRIPTIVE_FIELDS
        .iter()
        .any(|name| value.get(name).is_some());
    describes.then_some(value)
}

/// There is no `status` for an error inside a 200.
fn diagnose(status: Option<u16>, error: &Value, wait: Option<Duration>) -> ReplyError {
    let words = words_of(error);
    let mut complaint = Complaint {
        status,
        code: None,
        text: &words,
        wait: wait.or_else(|| stated_wait::in_error(error)),
        is_unstructured: error.is_string(),
    };
    if let Some(number) = ErrorNumber::of(error) {
        match number {
            ErrorNumber::Status(carried) => complaint.status = status.or(Some(carried)),
            ErrorNumber::OwnCode(code) => complaint.code = Some(code),
        }
        // MiniMax's own code says more than its status.
        if error.get("base_resp").is_some() {
            complaint.status = None;
        }
    }
    let diagnosis = classify(&complaint, Timestamp::now());
    let failure = Failure::new(diagnosis.reason, summary(status, &words))
        .with_retry_after(diagnosis.wait)
        .with_hint(diagnosis.hint);
    ReplyError {
        failure,
        provider_words: Some(words),
    }
}

fn summary(status: Option<u16>, words: &str) -> String {
    let origin = match status {
        Some(status) => format!("HTTP {status}"),
        None => "an error inside HTTP 200".to_owned(),
    };
    if words.is_empty() {
        format!("{origin} with no explanation")
    } else {
        format!("{origin}: {words}")
    }
}

enum ErrorNumber {
    /// An error inside a 200 often carries the status that it would have had.
    Status(u16),
    OwnCode(i64),
}

impl ErrorNumber {
    fn of(error: &Value) -> Option<Self> {
        let places = [
            &error["base_resp"]["status_code"],
            &error["error"]["code"],
            &error["code"],
        ];
        places.into_iter().find_map(Self::parse)
    }

    fn parse(code: &Value) -> Option<Self> {
        let number = match code {
            Value::String(digits) => digits.parse().ok()?,
            other => other.as_i64()?,
        };
        match number {
            ..400 => None,
            400..600 => u16::try_from(number).ok().map(Self::Status),
            600.. => Some(Self::OwnCode(number)),
        }
    }
}

fn words_of(error: &Value) -> String {
    let mut parts = Vec::new();
    collect_words(error, &mut parts);
    // OpenRouter passes the upstream error on here.
    collect_words(&error["error"]["metadata"]["raw"], &mut parts);
    parts.dedup();
    parts.join(": ")
}

fn collect_words<'a>(value: &'a Value, parts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if !text.is_empty() && text != "error" => parts.push(text),
        Value::Array(items) => {
            for item in items {
                collect_words(item, parts);
            }
        }
        Value::Object(fields) => {
            for name in DESCRIPTIVE_FIELDS {
                if let Some(field) = fields.get(name) {
                    collect_words(field, parts);
                }
            }
        }
        _ => {}
    }
}
