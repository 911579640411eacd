//! An outside monitor is pinged with each result, and raises the alarm when the pings stop.

use std::collections::BTreeMap;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use model::finding::Failure;
use model::reason::Class;
use model::record::Record;
use model::watch::Source;
use probes::net::Destination;
use url::Url;

use super::request::{self, DELIVERY_LIMIT, without_address};
use crate::events::Warning;
use crate::supervised::ProbeExecutor;

const PINGS_AT_ONCE: usize = 16;

/// Each is under the name of its probe or job.
pub type Monitors = BTreeMap<String, Result<Destination, Failure>>;

pub async fn ping_all(executor: &ProbeExecutor<'_>, monitors: &Monitors, results: &[Record]) {
    let give_up = Instant::now() + DELIVERY_LIMIT;
    // A run that could not judge stays silent, and the monitor's own grace period decides.
    let judged = results
        .iter()
        .filter(|record| record.class != Some(Class::NotJudged))
        .filter(|record| {
            record
                .watch
                .as_ref()
                .is_some_and(|watch| watch.source() != Source::Override)
        });
    let send = async |record: &Record| {
        let Some(monitor) = monitors.get(&record.probe) else {
            return;
        };
        let why = match monitor {
            Ok(destination) => failure_of_ping(executor, destination, record, give_up).await,
            Err(mistake) => Some(mistake.to_string()),
        };
        if let Some(why) = why {
            executor.surroundings.dispatcher.warn(&Warning::PingFailed {
                probe: &record.probe,
                why: &why,
            });
        }
    };
    stream::iter(judged)
        .for_each_concurrent(PINGS_AT_ONCE, send)
        .await;
}

/// Sends one ping, and says why it failed, if it did.
async fn failure_of_ping(
    executor: &ProbeExecutor<'_>,
    monitor: &Destination,
    record: &Record,
    give_up: Instant,
) -> Option<String> {
    let Some(time_left) = give_up.checked_duration_since(Instant::now()) else {
        return Some("no time was left".to_owned());
    };
    let destination = Destination {
        url: address_for(&monitor.url, record),
        ..monitor.clone()
    };
    let seen = executor
        .run_unrecorded(&request::get(destination), time_left)
        .await;
    if seen.reason().succeeded() {
        return None;
    }
    Some(without_address(&seen.finding.summary, monitor))
}

/// Uptime Kuma and Cronitor take the result in the query. Healthchecks, and most others, take a failure at `/fail`.
fn address_for(monitor: &Url, record: &Record) -> Url {
    let mut url = monitor.clone();
    let is_up = record.reason.succeeded();
    let path = monitor.path().trim_end_matches('/');
    let is_at_cronitor = matches!(
        url.host_str(),
        Some("cronitor.link" | "eu.cronitor.link" | "cronitor.io")
    );
    let state = if is_up { "complete" } else { "fail" };
    match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["p", _, _] => report_to_cronitor(&mut url, state, record),
        ["ping", _, _] if is_at_cronitor => report_to_cronitor(&mut url, state, record),
        // A monitor's short code takes its state in the path.
        [code] | [code, _] if is_at_cronitor => url.set_path(&format!("{code}/{state}")),
        _ if path.contains("/api/push/") => {
            url.query_pairs_mut()
                .clear()
                .append_pair("status", if is_up { "up" } else { "down" })
                .append_pair("msg", record.reason.name())
                .append_pair("ping", &record.duration_ms.to_string());
        }
        _ if is_up => {}
        _ => url.set_path(&format!("{path}/fail")),
    }
    url
}

fn report_to_cronitor(url: &mut Url, state: &str, record: &Record) {
    let seconds = record.duration_ms as f64 / 1000.0;
    request::set_parameter(url, "state", state);
    request::set_parameter(url, "message", record.reason.name());
    request::set_parameter(url, "metric", &format!("duration:{seconds}"));
}

#[cfg(test)]
mod tests {
    use model::kind::Kind;
    use model::reason::Reason;

    use super::*;

    #[test]
    fn each_monitor_hears_of_a_failure_in_its_own_way() {
        let mut record = Record::begin("id".to_owned(), "job", Kind::JOB, 0);
        record.set_reason(Reason::Deadline);
        record.duration_ms = 1500;
        for (monitor, expected) in [
            (
                "cronitor.link/p/k/m?state=run&env=prod",
                "/p/k/m?env=prod&state=fail&message=deadline&metric=duration%3A1.5",
            ),
            (
                "eu.cronitor.link/ping/k/m",
                "/ping/k/m?state=fail&message=deadline&metric=duration%3A1.5",
            ),
            ("cronitor.link/d3x0c1/complete", "/d3x0c1/fail"),
            ("checks.example/ping/key/slug/", "/ping/key/slug/fail"),
        ] {
            let url = address_for(&Url::parse(&format!("https://{monitor}")).unwrap(), &record);
            assert_eq!(&url[url::Position::BeforePath..], expected);
        }
    }
}
