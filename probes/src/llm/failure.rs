//! Finding a provider's error in the many shapes that it takes.

use std::time::Duration;

use hyper::HeaderMap;
use jiff::Timestamp;
use serde_json::Value;

use crate::classify::classify;
use crate::{Finding, Reason};

/// Fields that describe an error. Others may echo the request, whose words must not decide the verdict.
const DESCRIPTIVE: [&str; 14] = [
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
    "detail",
    "details",
    "param",
    "loc",
];
/// A longer wait is more likely a misread header than a real one.
const LONGEST_WAIT: Duration = Duration::from_secs(31 * 86_400);

/// The failure that a JSON value reports under a successful status, if it reports one.
pub fn reported_in(value: &Value, event_name: &[u8]) -> Option<Finding> {
    let nested = [&value["response"], &value["choices"][0]].into_iter().find(|inner| is_set(&inner["error"]));
    let failed = is_set(&value["error"])
        || event_name == b"error"
        || value["type"] == "error"
        || value["object"] == "error"
        || value["base_resp"]["status_code"].as_i64().is_some_and(|code| code != 0)
        || (value["choices"].is_null()
            && value["type"].is_null()
            && ["detail", "msg", "message"].iter().any(|field| value[field].is_string() || value[field].is_array()));
    nested.or(failed.then_some(value)).map(|value| describe(None, value))
}

pub fn from_status(status: u16, body: &[u8]) -> Finding {
    let text = String::from_utf8_lossy(body);
    let json =
        text.find('{').and_then(|start| serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok());
    let is_explained = |json: &Value| {
        json.as_object().is_some_and(|fields| fields.keys().any(|name| DESCRIPTIVE.contains(&name.as_str())))
    };
    describe(Some(status), &json.filter(is_explained).unwrap_or_else(|| text.trim().into()))
}

fn describe(status: Option<u16>, value: &Value) -> Finding {
    let mut parts = Vec::new();
    collect(value, &mut parts);
    // OpenRouter passes the upstream error on here.
    collect(&value["error"]["metadata"]["raw"], &mut parts);
    parts.dedup();
    let text = parts.join(": ");
    let own_code = [&value["base_resp"]["status_code"], &value["error"]["code"], &value["code"]]
        .into_iter()
        .find_map(|code| code.as_i64().or_else(|| code.as_str()?.parse().ok()).filter(|code| *code >= 400));
    // MiniMax's own code says more than its status.
    let code = own_code.filter(|_| value.get("base_resp").is_some()).or(status.map(i64::from)).or(own_code);
    let reason = classify(code, &text);
    let origin = status.map_or("an error inside HTTP 200".to_owned(), |status| format!("HTTP {status}"));
    let said = if text.is_empty() { " with no explanation".to_owned() } else { format!(": {text}") };
    Finding { retry_after: reset_time_in(&text), ..Finding::new(reason, origin + &said) }
}

fn collect<'a>(value: &'a Value, parts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if !text.is_empty() && text != "error" => parts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect(item, parts)),
        Value::Object(fields) => {
            DESCRIPTIVE.iter().flat_map(|name| fields.get(*name)).for_each(|field| collect(field, parts))
        }
        _ => {}
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Object(fields) => {
            fields.values().any(|field| is_set(field) || field.as_i64().is_some_and(|code| code != 0))
        }
        Value::Array(items) => !items.is_empty(),
        _ => *value == true,
    }
}

/// How long the headers ask us to wait. Reset times come on every reply, so they count only for a rate limit.
pub fn wait_asked(headers: &HeaderMap, reason: Reason) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, scale: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok();
    let date = |text: &str| until(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?);
    let exhausted_resets = ["requests", "tokens", "input-tokens", "output-tokens"].into_iter().filter_map(|unit| {
        let left = header(&format!("x-ratelimit-remaining-{unit}"))
            .or(header(&format!("anthropic-ratelimit-{unit}-remaining")));
        let openai = header(&format!("x-ratelimit-reset-{unit}")).and_then(|text| humantime::parse_duration(text).ok());
        let anthropic = header(&format!("anthropic-ratelimit-{unit}-reset")).and_then(|text| until(text.parse().ok()?));
        openai.or(anthropic).filter(|_| reason == Reason::RateLimit && left.is_none_or(|left| left == "0"))
    });
    (header("retry-after-ms").and_then(|text| seconds(text, 0.001)))
        .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))))
        .or_else(|| exhausted_resets.max())
        .map(|wait| wait.min(LONGEST_WAIT))
}

/// A time such as `2026-08-03 23:59:59 +0800` or `2026-08-03T15:59:59Z` in a message that speaks of a reset.
fn reset_time_in(text: &str) -> Option<Duration> {
    let pattern = regex::Regex::new(r"([0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:]{8}) ?(Z|[+-][0-9]{2}:?[0-9]{2})");
    let time = pattern.ok()?.captures(&text[text.find("eset")?..])?;
    until(format!("{}{}", &time[1], &time[2]).parse().ok()?).map(|wait| wait.min(LONGEST_WAIT))
}

fn until(time: Timestamp) -> Option<Duration> {
    time.duration_since(Timestamp::now()).try_into().ok()
}
