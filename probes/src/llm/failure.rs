//! Failure a provider's error in the many shapes that it takes.

use std::time::Duration;

use hyper::HeaderMap;
use jiff::Timestamp;
use model::classify::{Complaint, LONGEST_STATED_WAIT, classify, until};
use model::finding::Failure;
use serde_json::Value;

/// Fields that describe an error. Others may echo the request, whose words must not decide the verdict.
const DESCRIPTIVE: [&str; 18] = [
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

/// The failure that a JSON value reports under a successful status, if it reports one.
pub fn reported_in(value: &Value, event_name: &[u8]) -> Option<Failure> {
    let nested = [&value["response"], &value["choices"][0]]
        .into_iter()
        .find(|inner| is_set(&inner["error"]));
    let failed = is_set(&value["error"])
        || event_name == b"error"
        || value["type"] == "error"
        || value["object"] == "error"
        || value["base_resp"]["status_code"]
            .as_i64()
            .is_some_and(|code| code != 0)
        || (value["choices"].is_null()
            && value["type"].is_null()
            && ["detail", "msg", "message", "error_msg"]
                .iter()
                .any(|field| value[field].is_string() || value[field].is_array()));
    nested
        .or(failed.then_some(value))
        .map(|value| describe(None, value, None))
}

pub fn from_status(status: u16, headers: &HeaderMap, body: &[u8]) -> Failure {
    let text = String::from_utf8_lossy(body);
    let json = text.find('{').and_then(|start| {
        serde_json::Deserializer::from_str(&text[start..])
            .into_iter()
            .next()?
            .ok()
    });
    let is_explained = |json: &Value| {
        json.as_object().is_some_and(|fields| {
            fields
                .keys()
                .any(|name| DESCRIPTIVE.contains(&name.as_str()))
        })
    };
    describe(
        Some(status),
        &json
            .filter(is_explained)
            .unwrap_or_else(|| text.trim().into()),
        retry_after(headers),
    )
}

fn describe(status: Option<u16>, value: &Value, wait: Option<Duration>) -> Failure {
    let mut parts = Vec::new();
    collect(value, &mut parts);
    // OpenRouter passes the upstream error on here.
    collect(&value["error"]["metadata"]["raw"], &mut parts);
    parts.dedup();
    let text = parts.join(": ");
    let number = [
        &value["base_resp"]["status_code"],
        &value["error"]["code"],
        &value["code"],
    ]
    .into_iter()
    .find_map(|code| {
        code.as_i64()
            .or_else(|| code.as_str()?.parse().ok())
            .filter(|code| *code >= 400)
    });
    // An error inside a 200 often carries the status that it would have had.
    let inner_status = number
        .and_then(|number| u16::try_from(number).ok())
        .filter(|number| *number < 600);
    let diagnosis = classify(
        &Complaint {
            // MiniMax's own code says more than its status.
            status: status
                .or(inner_status)
                .filter(|_| number.is_none() || value.get("base_resp").is_none()),
            code: number.filter(|_| inner_status.is_none()),
            text: &text,
            wait: wait.or_else(|| retry_delay(value)),
            is_unstructured: value.is_string(),
        },
        Timestamp::now(),
    );
    let origin = status.map_or("an error inside HTTP 200".to_owned(), |status| {
        format!("HTTP {status}")
    });
    let said = if text.is_empty() {
        " with no explanation".to_owned()
    } else {
        format!(": {text}")
    };
    Failure::new(diagnosis.reason, origin + &said)
        .with_retry_after(diagnosis.wait)
        .with_hint(diagnosis.hint)
}

/// Google states its wait in the error's details.
fn retry_delay(value: &Value) -> Option<Duration> {
    let delay = value["error"]["details"]
        .as_array()?
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    seconds(delay.strip_suffix('s')?, 1.0)
}

fn collect<'a>(value: &'a Value, parts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if !text.is_empty() && text != "error" => parts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect(item, parts)),
        Value::Object(fields) => DESCRIPTIVE
            .iter()
            .flat_map(|name| fields.get(*name))
            .for_each(|field| collect(field, parts)),
        _ => {}
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Object(fields) => fields
            .values()
            .any(|field| is_set(field) || field.as_i64().is_some_and(|code| code != 0)),
        Value::Array(items) => !items.is_empty(),
        _ => *value == true,
    }
}

/// How long the headers ask us to wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |text: &str| {
        until(
            jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(text)
                .ok()?,
            Timestamp::now(),
        )
    };
    let exact = header(headers, "retry-after-ms").and_then(|text| seconds(text, 0.001));
    let usual =
        header(headers, "retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text)));
    exact.or(usual).map(|wait| wait.min(LONGEST_STATED_WAIT))
}

/// When the limits that are used up will reset. These headers come on every reply, so they count only for a rate limit.
pub fn limits_reset(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: String| header(headers, &name);
    let resets = ["requests", "tokens", "input-tokens", "output-tokens"]
        .into_iter()
        .filter_map(|unit| {
            let left = header(format!("x-ratelimit-remaining-{unit}"))
                .or(header(format!("anthropic-ratelimit-{unit}-remaining")));
            let openai = header(format!("x-ratelimit-reset-{unit}"))
                .and_then(|text| humantime::parse_duration(text).ok());
            let anthropic = header(format!("anthropic-ratelimit-{unit}-reset"))
                .and_then(|text| until(text.parse().ok()?, Timestamp::now()));
            openai
                .or(anthropic)
                .filter(|_| left.is_none_or(|left| left == "0"))
        });
    resets.max().map(|wait| wait.min(LONGEST_STATED_WAIT))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn seconds(count: &str, scale: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count.parse::<f64>().ok()? * scale)
        .ok()
        .map(|wait| wait.min(LONGEST_STATED_WAIT))
}
