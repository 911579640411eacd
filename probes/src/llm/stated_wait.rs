//! A provider may say how long to wait, in a header or in its error.

use std::time::Duration;

use hyper::HeaderMap;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use model::classify::{LONGEST_STATED_WAIT, until};
use serde_json::Value;

/// A provider keeps a separate limit for each of these.
const LIMITED_UNITS: [&str; 4] = ["requests", "tokens", "input-tokens", "output-tokens"];
const SECOND: f64 = 1.0;
const MILLISECOND: f64 = 0.001;

/// Says how long the headers ask us to wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(count) = header(headers, "retry-after-ms")
        && let Some(wait) = parse_count(count, MILLISECOND)
    {
        return Some(wait);
    }
    let text = header(headers, "retry-after")?;
    parse_count(text, SECOND).or_else(|| until_date(text))
}

/// Says when the limits that are used up will reset. These headers come on every reply, so they count only for a rate
/// limit.
pub fn limits_reset(headers: &HeaderMap) -> Option<Duration> {
    let longest = LIMITED_UNITS
        .into_iter()
        .filter(|unit| !has_some_left(headers, unit))
        .filter_map(|unit| openai_reset(headers, unit).or_else(|| anthropic_reset(headers, unit)))
        .max()?;
    Some(longest.min(LONGEST_STATED_WAIT))
}

/// Google states its wait in the error's details.
pub fn in_error(error: &Value) -> Option<Duration> {
    let details = error["error"]["details"].as_array()?;
    let delay = details
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    parse_count(delay.strip_suffix('s')?, SECOND)
}

fn has_some_left(headers: &HeaderMap, unit: &str) -> bool {
    let openai = header(headers, &format!("x-ratelimit-remaining-{unit}"));
    let anthropic = header(headers, &format!("anthropic-ratelimit-{unit}-remaining"));
    openai.or(anthropic).is_some_and(|left| left != "0")
}

fn openai_reset(headers: &HeaderMap, unit: &str) -> Option<Duration> {
    let wait = header(headers, &format!("x-ratelimit-reset-{unit}"))?;
    humantime::parse_duration(wait).ok()
}

fn anthropic_reset(headers: &HeaderMap, unit: &str) -> Option<Duration> {
    let time = header(headers, &format!("anthropic-ratelimit-{unit}-reset"))?;
    until(time.parse().ok()?, Timestamp::now())
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?.to_str().ok()?;
    Some(value.trim())
}

fn parse_count(count: &str, unit_in_seconds: f64) -> Option<Duration> {
    let count: f64 = count.parse().ok()?;
    let wait = Duration::try_from_secs_f64(count * unit_in_seconds).ok()?;
    Some(wait.min(LONGEST_STATED_WAIT))
}

fn until_date(text: &str) -> Option<Duration> {
    let date = DateTimeParser::new().parse_timestamp(text).ok()?;
    let wait = until(date, Timestamp::now())?;
    Some(wait.min(LONGEST_STATED_WAIT))
}
