//! Alerts and pings go to addresses that are secrets, host and all.

use std::time::Duration;

use model::redact::Redactor;
use probes::kinds::http::fetch;
use probes::net::Destination;
use probes::work::Work;
use url::Url;

pub const DELIVERY_LIMIT: Duration = Duration::from_secs(5);

pub fn get(destination: Destination) -> Work {
    request(destination, "GET", String::new())
}

pub fn post(destination: Destination, body: String) -> Work {
    request(destination, "POST", body)
}

fn request(destination: Destination, method: &str, body: String) -> Work {
    Work::built_in(fetch::Spec {
        destination,
        method: method.to_owned(),
        body,
        statuses: Vec::new(),
        patterns: None,
    })
}

/// Replaces a parameter of the query, and keeps the others.
pub fn set_parameter(url: &mut Url, name: &str, value: &str) {
    let others: Vec<(String, String)> = url
        .query_pairs()
        .into_owned()
        .filter(|(other, _)| other != name)
        .collect();
    url.query_pairs_mut()
        .clear()
        .extend_pairs(others)
        .append_pair(name, value);
}

/// Some services put the secret in the host. It is masked only here, since a probe may use the same host.
pub fn without_address(text: &str, destination: &Destination) -> String {
    let mut redactor = Redactor::default();
    redactor.add(destination.url.host_str().unwrap_or_default());
    redactor.add(destination.url.path());
    redactor.text(text)
}
