//! The notifier takes a command's results to every channel and monitor.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use model::record::Record;
use store::{LockName, Recorder};

use super::channel::Channel;
use super::due::{DueQuery, Scope};
use super::message::Message;
use super::news::News;
use super::ping::{Monitors, ping_all};
use crate::config::{Config, DEFAULT_ALERT_RULES, NotifySettings, OneOffs};
use crate::events::Warning;
use crate::planner::Planner;
use crate::supervised::ProbeExecutor;

/// We wait this long for another process that is deciding on the same alerts.
const TURN_LIMIT: Duration = Duration::from_secs(4);
/// `--on-change` keeps its outages under this, as a channel does under its own.
const STDOUT_TOPIC: &str = "outage stdout";

pub struct Notifier {
    pub channels: Vec<Channel>,
    pub monitors: Monitors,
    one_offs: OneOffs,
}

impl Notifier {
    /// Prepares every channel, and the monitors of the probes and jobs with these names.
    pub fn prepare(planner: &mut Planner, names: &[String]) -> Self {
        let config = planner.config;
        let mut channels = Vec::new();
        for (index, settings) in config.notify.iter().enumerate() {
            channels.push(Channel::prepare(&mut planner.resolver, index + 1, settings));
        }

        let names: HashSet<_> = names.iter().collect();
        let of_probes = config
            .probes
            .iter()
            .map(|probe| (&probe.name, &probe.shared.ping_url));
        let of_jobs = config.jobs.iter().map(|(name, job)| (name, &job.ping_url));
        let mut monitors = Monitors::new();
        for (name, address) in of_probes.chain(of_jobs) {
            if let Some(address) = address
                && names.contains(name)
            {
                let monitor =
                    planner
                        .resolver
                        .secret_destination("ping_url", address, &BTreeMap::new());
                monitors.insert(name.clone(), monitor);
            }
        }
        Self {
            channels,
            monitors,
            one_offs: config.one_offs(),
        }
    }

    /// Such a channel may have an alert that is still to be delivered.
    pub fn has_paused_channel(&self) -> bool {
        self.channels.iter().any(Channel::is_paused)
    }

    pub(crate) async fn tell(&self, executor: &ProbeExecutor<'_>, results: &[Record]) {
        let surroundings = executor.surroundings;
        if surroundings.dispatcher.recorder.is_recording() && !surroundings.is_interrupted() {
            tokio::join!(
                self.alert(executor, results),
                ping_all(executor, &self.monitors, results)
            );
        }
    }

    async fn alert(&self, executor: &ProbeExecutor<'_>, results: &[Record]) {
        if self.channels.is_empty() {
            return;
        }
        let dispatcher = executor.surroundings.dispatcher;
        let results = Arc::from(results);
        let queries: Vec<_> = self
            .channels
            .iter()
            .map(|channel| self.query(channel, &results))
            .collect();
        // Every channel is asked, so that each notes a new outage even if our turn never comes.
        let first_look =
            join_all(queries.iter().map(|query| due(dispatcher.recorder, query))).await;
        if first_look.iter().all(Vec::is_empty) {
            return;
        }
        let Some(_turn) = dispatcher
            .recorder
            .claim_within(LockName::Alerts, TURN_LIMIT)
            .await
        else {
            dispatcher.warn(&Warning::AlertsHeldUp);
            return;
        };
        let deliveries = self
            .channels
            .iter()
            .zip(queries)
            .map(|(channel, query)| deliver_due(executor, channel, query));
        join_all(deliveries).await;
    }

    fn query(&self, channel: &Channel, results: &Arc<[Record]>) -> DueQuery {
        DueQuery {
            topic: channel.topic.clone(),
            rules: channel.rules,
            results: Arc::clone(results),
            scope: Scope::Everything(self.one_offs.clone()),
        }
    }
}

/// What is due is asked again under the turn, since another process may have told it meanwhile.
async fn deliver_due(executor: &ProbeExecutor<'_>, channel: &Channel, query: DueQuery) {
    let dispatcher = executor.surroundings.dispatcher;
    let news = due(dispatcher.recorder, &query).await;
    if news.is_empty() || channel.is_paused() {
        return;
    }
    match channel.deliver(executor, &Message::about(&news)).await {
        Ok(()) => mark_delivered(dispatcher.recorder, query, news).await,
        Err(why) => {
            channel.failed_at.set(Some(Instant::now()));
            dispatcher.warn(&Warning::AlertNotDelivered {
                channel: &channel.label,
                why: &why.to_string(),
            });
        }
    }
}

/// Treats stdout as a channel: `show` gets what is due, and says whether it was shown.
pub async fn on_change(
    config: &Config,
    recorder: &Recorder,
    results: &[Record],
    show: impl FnOnce(&[News]) -> bool,
) {
    let _turn = recorder.claim_within(LockName::OnChange, TURN_LIMIT).await;
    let query = DueQuery {
        topic: STDOUT_TOPIC.to_owned(),
        rules: config
            .notify
            .first()
            .map_or(DEFAULT_ALERT_RULES, NotifySettings::rules),
        results: results.into(),
        scope: Scope::TheseResults,
    };
    let news = due(recorder, &query).await;
    if !news.is_empty() && show(&news) {
        mark_delivered(recorder, query, news).await;
    }
}

async fn due(recorder: &Recorder, query: &DueQuery) -> Vec<News> {
    let query = query.clone();
    recorder.ask(move |store| query.due(store)).await
}

async fn mark_delivered(recorder: &Recorder, query: DueQuery, news: Vec<News>) {
    recorder
        .ask(move |store| query.mark_delivered(store, &news))
        .await;
}
