//! Telling people and monitors what happened. Nothing here changes a verdict, and all of it ends within ten seconds.

mod message;

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::StreamExt;
use probes::net::Destination;
use probes::sys::Launch;
use probes::{Class, Finding, Reason, http};

pub use self::message::Item;
use crate::clock;
use crate::config::{Config, DEFAULT_ALERT_RULES, NotifySettings, Service};
use crate::output::say;
use crate::plan::{Planner, Work};
use crate::policy::alerts::{self, Notice, Outage, Rules};
use crate::record::Record;
use crate::store::{Claim, Database, Store};
use crate::supervisor::Supervisor;
use crate::supervisor::builtin::BuiltIn;

const DELIVERY_LIMIT: Duration = Duration::from_secs(5);
/// For another process that is deciding on the same alerts.
const TURN_LIMIT: Duration = Duration::from_secs(3);
const DELIVERIES_AT_ONCE: usize = 16;

pub struct Notifier {
    pub channels: Vec<Channel>,
    /// By probe or job.
    pub pings: BTreeMap<String, Result<Destination, Finding>>,
}

pub struct Channel {
    /// Safe to show: a webhook's address is a secret.
    pub label: String,
    /// Follows the channel's address, so that reordering the configuration repeats no alert.
    topic: String,
    rules: Rules,
    pub route: Result<Route, Finding>,
}

pub enum Route {
    Webhook { destination: Destination, service: Service, chat_id: Option<String> },
    Command(Launch),
}

impl Notifier {
    pub fn prepare<'a>(planner: &mut Planner, names: impl IntoIterator<Item = &'a str>) -> Self {
        let (config, names): (_, HashSet<_>) = (planner.config, names.into_iter().collect());
        let channels = config
            .notify
            .iter()
            .enumerate()
            .map(|(index, settings)| Channel::prepare(planner, index, settings))
            .collect();
        let urls = config
            .probes
            .iter()
            .map(|probe| (&probe.name, &probe.common.ping_url))
            .chain(config.jobs.iter().map(|(name, job)| (name, &job.ping_url)));
        let urls = urls
            .filter_map(|(name, url)| Some((name, url.as_ref()?)))
            .filter(|(name, _)| names.contains(name.as_str()));
        Self {
            channels,
            pings: urls
                .map(|(name, url)| (name.clone(), planner.secret_destination("ping_url", url, &BTreeMap::new())))
                .collect(),
        }
    }

    pub async fn after(&self, supervisor: &Supervisor, records: &[Record]) {
        if supervisor.store.is_recording() && supervisor.interrupts.last().is_none() {
            tokio::join!(self.alert(supervisor, records), self.ping(supervisor, records));
        }
    }

    async fn alert(&self, supervisor: &Supervisor, records: &[Record]) {
        if self.channels.is_empty() {
            return;
        }
        // Without the turn, the next run sends what is owed.
        let Some(_turn) = take_turn(&supervisor.store, "/alerts").await else { return };
        let tell = async |channel: &Channel| {
            let items = owed(&supervisor.store, &channel.topic, channel.rules, records, true);
            match if items.is_empty() {
                Ok(())
            } else {
                channel.deliver(supervisor, &message::Message::about(&items)).await
            } {
                Ok(()) => mark_delivered(&supervisor.store, &channel.topic, &items),
                Err(why) => say(format_args!(
                    "warning: an alert was not delivered to {}, and will be sent again on the next run: {why}",
                    channel.label
                )),
            }
        };
        futures_util::future::join_all(self.channels.iter().map(tell)).await;
    }

    async fn ping(&self, supervisor: &Supervisor, records: &[Record]) {
        let give_up = Instant::now() + DELIVERY_LIMIT;
        // A run that could not judge stays silent, and the monitor's own grace period decides.
        let judged = records.iter().filter(|record| record.class != Some(Class::NotJudged));
        let pings =
            futures_util::stream::iter(judged.filter_map(|record| Some((record, self.pings.get(&record.probe)?))));
        let send = async |(record, destination): (&Record, &Result<Destination, Finding>)| {
            let finding = match (destination, give_up.checked_duration_since(Instant::now())) {
                (Err(finding), _) => finding.clone(),
                (_, None) => Finding::new(Reason::Deadline, "no time was left"),
                (Ok(destination), Some(left)) => {
                    supervisor
                        .errand(&request(message::ping(destination, record), "GET", String::new()), left)
                        .await
                        .finding
                }
            };
            if !finding.reason.succeeded() {
                say(format_args!("warning: the ping for {} failed: {}", record.probe, finding.summary));
            }
        };
        pings.for_each_concurrent(DELIVERIES_AT_ONCE, send).await;
    }
}

impl Channel {
    fn prepare(planner: &mut Planner, index: usize, settings: &NotifySettings) -> Self {
        let (what, identity, route) = match (&settings.webhook, &settings.command) {
            (None, Some(command)) => ("command", command.0.join(" "), Ok(Route::Command(planner.launch(command)))),
            (address, _) => {
                let address = address.clone().unwrap_or_default();
                let route =
                    planner.secret_destination("webhook", &address, &settings.headers).and_then(|destination| {
                        let service = settings.format.unwrap_or_else(|| message::service_at(&destination.url));
                        let chat_id = settings.chat_id.as_deref().map(|id| planner.expand(id)).transpose()?;
                        Ok(Route::Webhook { destination, service, chat_id })
                    });
                ("webhook", address + settings.chat_id.as_deref().unwrap_or_default(), route)
            }
        };
        let topic =
            format!("outage {:016x}", probes::id::stable_hash(&format!("{identity} {}", settings.rules().after)));
        Self { label: format!("[[notify]] {} ({what})", index + 1), topic, rules: settings.rules(), route }
    }

    pub async fn send_test(&self, supervisor: &Supervisor) -> Result<(), String> {
        self.deliver(supervisor, &message::Message::test()).await
    }

    async fn deliver(&self, supervisor: &Supervisor, message: &message::Message<'_>) -> Result<(), String> {
        let work = match self.route.as_ref().map_err(|finding| finding.summary.clone())? {
            Route::Command(launch) => {
                Work::Command { launch: launch.clone(), stdin: Some(message.body(Service::Json, None).into()) }
            }
            Route::Webhook { destination, service, chat_id } => {
                let mut destination = destination.clone();
                destination.headers.splice(..0, message.headers(*service));
                request(destination, "POST", message.body(*service, chat_id.as_deref()))
            }
        };
        let seen = supervisor.errand(&work, DELIVERY_LIMIT).await;
        match message::refusal_in(&seen.output.stdout).filter(|_| matches!(work, Work::BuiltIn(_))) {
            Some(refusal) => Err(format!("{}: {refusal}", seen.finding.summary)),
            None if seen.finding.reason.succeeded() => Ok(()),
            None => Err(seen.finding.summary),
        }
    }
}

/// For `--on-change`: shows what is due, and notes it as told if `show` says that it was.
pub async fn on_change(config: &Config, store: &Store, records: &[Record], show: impl FnOnce(&[Item]) -> bool) {
    let _turn = take_turn(store, "/on-change").await;
    let rules = config.notify.first().map_or(DEFAULT_ALERT_RULES, NotifySettings::rules);
    let items = owed(store, "outage stdout", rules, records, false);
    if !items.is_empty() && show(&items) {
        mark_delivered(store, "outage stdout", &items);
    }
}

async fn take_turn<'a>(store: &'a Store, name: &str) -> Option<Claim<'a>> {
    let give_up = Instant::now() + TURN_LIMIT;
    loop {
        match store.claim(Some(name)) {
            None if Instant::now() < give_up => tokio::time::sleep(Duration::from_millis(10)).await,
            turn => return turn,
        }
    }
}

/// What a channel is owed about these records and, `with_others`, what it failed to get about other probes.
fn owed(store: &Store, topic: &str, rules: Rules, records: &[Record], with_others: bool) -> Vec<Item> {
    let now = clock::now();
    let decide = |database: &Database| -> Result<Vec<Item>> {
        let known: BTreeMap<String, Outage> = database.states(topic)?.into_iter().collect();
        let fresh: Vec<_> = records.iter().filter(|record| record.reason != Reason::Overlap).collect();
        let others = known.keys().filter(|name| with_others && fresh.iter().all(|record| record.probe != **name));
        let others: Vec<_> = others.filter_map(|name| database.latest(name, now).transpose()).collect::<Result<_>>()?;
        let mut items = Vec::new();
        for (record, is_fresh) in
            fresh.into_iter().map(|record| (record, true)).chain(others.iter().map(|record| (record, false)))
        {
            let outage = known.get(&record.probe).copied();
            if outage.is_none() && record.reason.succeeded() {
                continue;
            }
            // This run may not have reached the database.
            let mut latest = if is_fresh { vec![(record.reason, record.started_at.0)] } else { Vec::new() };
            latest.extend(database.results_for_alerts(
                &record.probe,
                now,
                if is_fresh { &record.id } else { "" },
                rules.after - latest.len(),
            )?);
            let Some((current, notice)) = alerts::due(rules, outage, &latest, now) else { continue };
            if outage.is_none() {
                let _ = database.set_state(topic, &record.probe, Some(&current));
            }
            // A probe that no longer runs must not remind for ever.
            items.extend(notice.filter(|notice| is_fresh || *notice != Notice::Reminder).map(|notice| Item {
                notice,
                outage: current,
                record: record.clone(),
            }));
        }
        Ok(items)
    };
    // With no memory of what was told, too many alerts are better than none.
    store.consult(decide).unwrap_or_else(|| {
        let item = |record: &Record| Item {
            notice: Notice::Alert,
            outage: Outage { since: record.started_at.0, told_at: None },
            record: record.clone(),
        };
        records.iter().filter(|record| !record.reason.succeeded()).map(item).collect()
    })
}

fn mark_delivered(store: &Store, topic: &str, items: &[Item]) {
    for Item { notice, outage, record } in items {
        store.consult(|database| {
            database.set_state(topic, &record.probe, alerts::delivered(*outage, *notice, clock::now()).as_ref())
        });
    }
}

fn request(destination: Destination, method: &str, body: String) -> Work {
    BuiltIn::Http(http::Spec { destination, method: method.to_owned(), body, statuses: Vec::new() }).into()
}
