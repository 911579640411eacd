//! Telling people and monitors what happened. Nothing here changes a verdict, and all of it ends within ten seconds.

mod message;

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::StreamExt;
use model::finding::{Failure, Finding};
use model::policy::alerts::{self, Notice, Outage, Rules};
use model::reason::{Class, Reason};
use model::record::Record;
use model::redact::Redactor;
use model::time;
use probes::net::Destination;
use probes::work::Work;
use store::{Database, Store};
use warden::clock;
use warden::sys::Launch;

use crate::config::{Config, DEFAULT_ALERT_RULES, NotifySettings, Service};
use crate::output::say;
use crate::planner::Planner;
use crate::supervisor::Supervisor;

pub use self::message::Item;

const DELIVERY_LIMIT: Duration = Duration::from_secs(5);
/// For another process that is deciding on the same alerts.
const TURN_LIMIT: Duration = Duration::from_secs(4);
/// A run that was killed could not alert for itself, so the others look this far back for it.
const LOOK_BACK: Duration = time::DAY;
const DELIVERIES_AT_ONCE: usize = 16;

pub struct Notifier<'a> {
    config: &'a Config,
    pub channels: Vec<Channel>,
    /// By probe or job.
    pub pings: BTreeMap<String, Result<Destination, Failure>>,
}

pub struct Channel {
    /// Safe to show: a webhook's address is a secret.
    pub label: String,
    /// Follows the channel's address, so that reordering the configuration repeats no alert.
    topic: String,
    rules: Rules,
    pub route: Result<Route, Failure>,
}

pub enum Route {
    Webhook {
        destination: Destination,
        service: Service,
        chat_id: Option<String>,
    },
    Command(Launch),
}

impl<'a> Notifier<'a> {
    pub fn prepare<'n>(
        planner: &mut Planner<'a>,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Self {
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
            .map(|probe| (&probe.name, &probe.shared.ping_url))
            .chain(config.jobs.iter().map(|(name, job)| (name, &job.ping_url)));
        let urls = urls
            .filter_map(|(name, url)| Some((name, url.as_ref()?)))
            .filter(|(name, _)| names.contains(name.as_str()));
        Self {
            config,
            channels,
            pings: urls
                .map(|(name, url)| {
                    (
                        name.clone(),
                        planner
                            .resolver
                            .secret_destination("ping_url", url, &BTreeMap::new()),
                    )
                })
                .collect(),
        }
    }

    pub async fn after(&self, supervisor: &Supervisor, records: &[Record]) {
        if supervisor.store.is_recording() && supervisor.interrupts.last().is_none() {
            tokio::join!(
                self.alert(supervisor, records),
                self.ping(supervisor, records)
            );
        }
    }

    async fn alert(&self, supervisor: &Supervisor, records: &[Record]) {
        let owed_to = |channel: &Channel| {
            owed(
                &supervisor.store,
                &channel.topic,
                channel.rules,
                records,
                Some(self.config),
            )
        };
        // This also notes each new outage, so that it is still owed if the turn never comes.
        if self
            .channels
            .iter()
            .filter(|channel| !owed_to(channel).is_empty())
            .count()
            == 0
        {
            return;
        }
        let Some(_turn) = supervisor
            .store
            .claim_within(store::LockName::Alerts, TURN_LIMIT)
            .await
        else {
            return say(
                "warning: another run is still delivering alerts; this one's will be sent after the next run",
            );
        };
        let tell = async |channel: &Channel| {
            let items = owed_to(channel);
            match if items.is_empty() {
                Ok(())
            } else {
                channel
                    .deliver(supervisor, &message::Message::about(&items))
                    .await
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
        let judged = records
            .iter()
            .filter(|record| record.class != Some(Class::NotJudged));
        let pings = futures_util::stream::iter(
            judged.filter_map(|record| Some((record, self.pings.get(&record.probe)?))),
        );
        let send = async |(record, destination): (&Record, &Result<Destination, Failure>)| {
            let finding = match (destination, give_up.checked_duration_since(Instant::now())) {
                (Err(finding), _) => finding.clone().into(),
                (_, None) => Finding::new(Reason::Deadline, "no time was left"),
                (Ok(destination), Some(left)) => {
                    let work = request(message::ping(destination, record), "GET", String::new());
                    let finding = supervisor.errand(&work, left).await.finding;
                    Finding {
                        summary: without_address(&finding.summary, destination),
                        ..finding
                    }
                }
            };
            if !finding.reason.succeeded() {
                say(format_args!(
                    "warning: the ping for {} failed: {}",
                    record.probe, finding.summary
                ));
            }
        };
        pings.for_each_concurrent(DELIVERIES_AT_ONCE, send).await;
    }
}

impl Channel {
    fn prepare(planner: &mut Planner, index: usize, settings: &NotifySettings) -> Self {
        let (what, identity, route) = match (&settings.webhook, &settings.command) {
            (None, Some(command)) => (
                "command",
                command.0.join(" "),
                Ok(Route::Command(planner.resolver.launch(command))),
            ),
            (address, _) => {
                let (address, chat) = (
                    address.clone().unwrap_or_default(),
                    settings.chat_id.as_ref().map(ToString::to_string),
                );
                let route = planner
                    .resolver
                    .secret_destination("webhook", &address, &settings.headers)
                    .and_then(|destination| {
                        let service = settings
                            .format
                            .unwrap_or_else(|| message::service_at(&destination.url));
                        let chat_id = chat
                            .as_deref()
                            .map(|id| planner.resolver.expand(id))
                            .transpose()?;
                        if service == Service::Telegram
                            && chat_id.is_none()
                            && destination
                                .url
                                .query_pairs()
                                .all(|(name, _)| name != "chat_id")
                        {
                            return Err(Failure::config("Telegram needs a chat_id"));
                        }
                        Ok(Route::Webhook {
                            destination,
                            service,
                            chat_id,
                        })
                    });
                (
                    "webhook",
                    address + chat.as_deref().unwrap_or_default(),
                    route,
                )
            }
        };
        let route = settings
            .mistake
            .as_deref()
            .map_or(route, |mistake| Err(Failure::disabled_by(mistake)));
        let topic = format!(
            "outage {:016x}",
            warden::id::stable_hash(&format!("{identity} {}", settings.rules().after))
        );
        Self {
            label: format!("[[notify]] {} ({what})", index + 1),
            topic,
            rules: settings.rules(),
            route,
        }
    }

    pub async fn send_test(&self, supervisor: &Supervisor) -> Result<(), String> {
        self.deliver(supervisor, &message::Message::test()).await
    }

    async fn deliver(
        &self,
        supervisor: &Supervisor,
        message: &message::Message<'_>,
    ) -> Result<(), String> {
        self.send(supervisor, message)
            .await
            .map_err(|why| match &self.route {
                Ok(Route::Webhook { destination, .. }) => without_address(&why, destination),
                _ => why,
            })
    }

    async fn send(
        &self,
        supervisor: &Supervisor,
        message: &message::Message<'_>,
    ) -> Result<(), String> {
        let work = match self
            .route
            .as_ref()
            .map_err(|finding| finding.summary.clone())?
        {
            Route::Command(launch) => Work::command(
                launch.clone(),
                Some(message.body(Service::Json, None).into()),
            ),
            Route::Webhook {
                destination,
                service,
                chat_id,
            } => {
                let mut destination = destination.clone();
                destination.headers.splice(
                    ..0,
                    message
                        .headers(*service)
                        .into_iter()
                        .map(|(name, value)| (name, model::secret::Secret::new(value))),
                );
                request(
                    destination,
                    "POST",
                    message.body(*service, chat_id.as_deref()),
                )
            }
        };
        let seen = supervisor.errand(&work, DELIVERY_LIMIT).await;
        match message::refusal_in(&seen.output.stdout)
            .filter(|_| matches!(work.program, probes::work::Program::BuiltIn(_)))
        {
            Some(refusal) => Err(format!("{}: {refusal}", seen.finding.summary)),
            None if seen.finding.reason.succeeded() => Ok(()),
            None => {
                let said = [&seen.output.stderr, &seen.output.stdout]
                    .into_iter()
                    .find_map(|output| output.trim().lines().next());
                Err(format!(
                    "{}{:.200}",
                    seen.finding.summary,
                    said.map(|said| format!(": {said}")).unwrap_or_default()
                ))
            }
        }
    }
}

/// For `--on-change`: shows what is due, and notes it as told if `show` says that it was.
pub async fn on_change(
    config: &Config,
    store: &Store,
    records: &[Record],
    show: impl FnOnce(&[Item]) -> bool,
) {
    let _turn = store
        .claim_within(store::LockName::OnChange, TURN_LIMIT)
        .await;
    let rules = config
        .notify
        .first()
        .map_or(DEFAULT_ALERT_RULES, NotifySettings::rules);
    let items = owed(store, "outage stdout", rules, records, None);
    if !items.is_empty() && show(&items) {
        mark_delivered(store, "outage stdout", &items);
    }
}

/// What a channel is owed about these records and, given the configuration, about every other probe and job.
fn owed(
    store: &Store,
    topic: &str,
    rules: Rules,
    records: &[Record],
    others_in: Option<&Config>,
) -> Vec<Item> {
    let now = clock::now();
    let decide = |database: &Database| -> Result<Vec<Item>> {
        let known: BTreeMap<String, Outage> = database.outages(topic)?;
        let fresh: Vec<_> = records
            .iter()
            .filter(|record| record.reason != Reason::Overlap)
            .collect();
        let (just_ran, waiting): (HashSet<_>, _) = (
            fresh.iter().map(|record| &record.probe).collect(),
            store.waiting(database),
        );
        let mut others = Vec::new();
        if let Some(config) = others_in {
            for name in database
                .probes()?
                .iter()
                .filter(|name| !just_ran.contains(name) && !config.is_one_off(name))
            {
                let is_recent =
                    |record: &Record| time::between(record.started_at.0, now) < LOOK_BACK;
                others.extend(
                    database
                        .latest(name, now)?
                        .filter(|record| known.contains_key(name) || is_recent(record)),
                );
            }
        }
        let mut items = Vec::new();
        for (record, is_fresh) in fresh
            .into_iter()
            .map(|record| (record, true))
            .chain(others.iter().map(|record| (record, false)))
        {
            let outage = known.get(&record.probe).copied();
            if outage.is_none() && record.reason.succeeded() {
                continue;
            }
            // This run may not have reached the database.
            let mut latest = if is_fresh {
                vec![(record.reason, record.started_at.0)]
            } else {
                Vec::new()
            };
            latest.extend(database.results_for_alerts(
                &record.probe,
                now,
                if is_fresh { &record.id } else { "" },
                rules.after,
            )?);
            let unstored = waiting
                .iter()
                .filter(|other| other.probe == record.probe && other.reason != Reason::Overlap);
            latest.extend(unstored.map(|other| (other.reason, other.started_at.0)));
            latest[usize::from(is_fresh)..].sort_by_key(|(_, at)| std::cmp::Reverse(*at));
            latest.truncate(rules.after);
            let Some((current, notice)) = alerts::due(rules, outage, &latest, now) else {
                continue;
            };
            if outage.is_none() {
                let _ = database.set_outage(topic, &record.probe, Some(&current));
            }
            // A probe that no longer runs must not remind for ever.
            items.extend(
                notice
                    .filter(|notice| is_fresh || *notice != Notice::Reminder)
                    .map(|notice| Item {
                        notice,
                        outage: current,
                        record: record.clone(),
                    }),
            );
        }
        Ok(items)
    };
    // With no memory of what was told, too many alerts are better than none.
    store.consult(decide).unwrap_or_else(|| {
        let item = |record: &Record| Item {
            notice: Notice::Alert,
            outage: Outage {
                since: record.started_at.0,
                told_at: None,
            },
            record: record.clone(),
        };
        records
            .iter()
            .filter(|record| !record.reason.succeeded())
            .map(item)
            .collect()
    })
}

fn mark_delivered(store: &Store, topic: &str, items: &[Item]) {
    for Item {
        notice,
        outage,
        record,
    } in items
    {
        store.consult(|database| {
            database.set_outage(
                topic,
                &record.probe,
                alerts::delivered(*outage, *notice, clock::now()).as_ref(),
            )
        });
    }
}

/// Some services put the secret in the host. It is masked only here, since a probe may use the same host.
fn without_address(text: &str, destination: &Destination) -> String {
    let mut redactor = Redactor::default();
    redactor.extend([
        destination.url.host_str().unwrap_or_default(),
        destination.url.path(),
    ]);
    redactor.text(text)
}

fn request(destination: Destination, method: &str, body: String) -> Work {
    Work::built_in(probes::kinds::http::fetch::Spec {
        destination,
        method: method.to_owned(),
        body,
        statuses: Vec::new(),
        patterns: None,
    })
}
