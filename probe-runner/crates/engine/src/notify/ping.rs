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

/// Uptime Kuma takes the result in the query. Healthchecks, and most others, take a failure at `/fail`.
fn address_for(monitor: &Url, record: &Record) -> Url {
    let mut url = monitor.clone();
    let is_up = record.reason.succeeded();
    if url.path().contains("/api/push/") {
        url.query_pairs_mut()
            .clear()
            .append_pair("status", if is_up { "up" } else { "down" })
            .append_pair("msg", record.reason.name())
            .append_pair("ping", &record.duration_ms.to_string());
    } else if !is_up {
        url.set_path(&format!("{}/fail", url.path().trim_end_matches('/')));
    }
    url
}
