//! Headers pass as they came, apart from those that describe one connection or one encoding.

use std::time::Duration;

use hyper::HeaderMap;
use hyper::header::CONNECTION;
use model::secret::Secret;

const OF_ONE_CONNECTION: [&str; 13] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// Any other header may be a credential, or name the caller's account.
const SAFE_FOR_A_FALLBACK: [&str; 5] = [
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "openai-beta",
    "user-agent",
];

pub fn for_provider(headers: &HeaderMap) -> Vec<(String, Secret)> {
    listed(&end_to_end(headers), |_| true)
}

pub fn for_fallback(headers: &HeaderMap) -> Vec<(String, Secret)> {
    listed(headers, |name| SAFE_FOR_A_FALLBACK.contains(&name))
}

pub(super) fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut kept = headers.clone();
    for name in OF_ONE_CONNECTION {
        kept.remove(name);
    }
    for value in headers.get_all(CONNECTION) {
        for name in value.to_str().unwrap_or_default().split(',') {
            kept.remove(name.trim());
        }
    }
    kept
}

/// The values of a header that came twice are joined, which means the same.
fn listed(headers: &HeaderMap, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, Secret)> {
    let mut list = Vec::new();
    for name in headers.keys().filter(|name| is_wanted(name.as_str())) {
        let values = headers.get_all(name).iter();
        let values: Vec<_> = values
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        list.push((name.to_string(), Secret::new(values.join(", "))));
    }
    list
}

/// The SDKs of OpenAI and Anthropic say how long they will wait for the next byte.
pub fn announced_timeout(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("x-stainless-read-timeout")?.to_str().ok()?;
    let timeout = Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()?;
    (!timeout.is_zero()).then_some(timeout)
}
