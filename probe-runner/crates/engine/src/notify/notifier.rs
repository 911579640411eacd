//! The notifier takes what is due to every channel, and a command's results to their monitors.

use std::collections::BTreeMap;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use model::policy::incidents::Listings;
use model::record::Record;
use model::text::suggest::did_you_mean;
use model::time::Millis;
use store::{LockName, Recorder};
use warden::clock;

use super::channel::Channel;
use super::listings::FreshListings;
use super::message;
use super::news::News;
use super::ping::{Monitors, ping_all};
use super::request::DELIVERY_LIMIT;
use super::review::{Occasion, Review, Stage};
use super::subscription::Subscription;

use crate::events::Warning;
use crate::planner::Planner;
use crate::supervised::ProbeExecutor;

/// We wait this long for another process that is telling the same channel, which is enough for its delivery.
pub(super) const TURN_LIMIT: Duration = DELIVERY_LIMIT.saturating_add(Duration::from_millis(500));
/// The wait and our own delivery end within this, which leaves time to kill one that hangs.
const TELLING_LIMIT: Duration = Duration::from_millis(9500);

pub struct Notifier {
    pub channels: Vec<Channel>,
    pub monitors: Monitors,
    config: Option<String>,
    listings: FreshListings,
    prepared_at: Millis,
}

/// Something keeps a channel from hearing all that it should.
#[derive(Clone)]
pub struct ChannelTrouble {
    pub channel: String,
    pub why: String,
}

impl Notifier {
    /// Prepares every channel, and the monitors of the probes and jobs with these names.
    pub fn prepare(planner: &mut Planner, names: &[String]) -> Self {
        let config = planner.config;
        let listings = FreshListings::of(config);
        let mut channels = Vec::new();
        for (index, settings) in config.notify.iter().enumerate() {
            let subscription = Subscription::of_channel(config, index);
            let mut channel =
                Channel::prepare(&mut planner.resolver, index + 1, settings, subscription);
            channel.doubt = channel.doubt.or(unknown_tag(
                &channel.subscription.rules.tags,
                &listings.last_read(),
            ));
            channels.push(channel);
        }
        let mut monitors = Monitors::new();
        for name in names {
            if let Some(address) = config.watching(name).and_then(|table| table.ping_url) {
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
            config: config.identity(),
            listings,
            prepared_at: clock::now(),
        }
    }

    /// Says what is wrong with each channel's set-up, or with its last delivery.
    pub fn troubles(&self) -> Vec<ChannelTrouble> {
        let trouble_of = |channel: &Channel| {
            let undelivered = channel.recent_failure().map(|why| why.to_string());
            let why = set_up_trouble(channel).or(undelivered)?;
            Some(ChannelTrouble {
                channel: channel.label.clone(),
                why,
            })
        };
        self.channels.iter().filter_map(trouble_of).collect()
    }

    /// Says whether any channel would hear of something with these tags.
    pub fn routes(&self, tags: &[String]) -> bool {
        self.channels
            .iter()
            .any(|channel| channel.subscription.rules.covers(tags))
    }

    /// A broken channel must be noticed before the day on which it is needed.
    pub(crate) fn warn_of_set_up(&self, executor: &ProbeExecutor<'_>) {
        for channel in &self.channels {
            if let Some(why) = &set_up_trouble(channel) {
                let warning = Warning::BrokenChannel {
                    channel: &channel.label,
                    why,
                };
                executor.surroundings.dispatcher.warn(&warning);
            }
        }
    }

    /// A command that is killed each time would never reach its end, so earlier kills are told before its work.
    pub(crate) async fn tell_of_kills(&self, executor: &ProbeExecutor<'_>) {
        self.alert(executor, Stage::BeforeWork, &[]).await;
    }

    pub(crate) async fn tell(&self, executor: &ProbeExecutor<'_>, results: &[Record]) {
        let surroundings = executor.surroundings;
        if surroundings.dispatcher.recorder.is_recording() && !surroundings.is_interrupted() {
            tokio::join!(
                self.alert(executor, Stage::AfterWork, results),
                ping_all(executor, &self.monitors, results)
            );
        }
    }

    async fn alert(&self, executor: &ProbeExecutor<'_>, stage: Stage, results: &[Record]) {
        if self.channels.is_empty() {
            return;
        }
        let occasion = Arc::new(Occasion {
            config: self.config.clone(),
            listings: self
                .listings
                .current(executor.surroundings.dispatcher.recorder)
                .await,
            command_started: self.prepared_at,
            results: results.to_vec(),
            stage,
        });
        let serve = |channel| serve(executor, channel, Arc::clone(&occasion));
        join_all(self.channels.iter().map(serve)).await;
    }
}

async fn serve(executor: &ProbeExecutor<'_>, channel: &Channel, occasion: Arc<Occasion>) {
    let dispatcher = executor.surroundings.dispatcher;
    let recorder = dispatcher.recorder;
    let review = Review {
        subscription: channel.subscription.clone(),
        occasion,
    };
    let lock = LockName::Named(&channel.subscription.ledger);
    let latest_end = Instant::now() + TELLING_LIMIT;
    let mut turn = recorder.claim(lock);
    if turn.is_none() {
        if review.occasion.stage == Stage::BeforeWork
            || ask(recorder, &review, Review::draft).await.is_idle()
        {
            return;
        }
        turn = recorder.claim_within(lock, TURN_LIMIT).await;
    }
    let Some(_turn) = turn else {
        dispatcher.warn(&Warning::AlertsHeldUp);
        return;
    };
    let mut reviewed = ask(recorder, &review, Review::settle).await;
    if reviewed.news.is_empty() || channel.transport.is_err() || channel.recent_failure().is_some()
    {
        return;
    }
    let give_up = latest_end.min(Instant::now() + DELIVERY_LIMIT);
    let delivered = deliver(executor, channel, &reviewed.news, give_up).await;
    if delivered > 0 {
        reviewed.news.truncate(delivered);
        recorder
            .ask(move |store| review.mark_told(store, reviewed))
            .await;
    }
}

/// Says how many pieces of news, from the first, have arrived.
async fn deliver(
    executor: &ProbeExecutor<'_>,
    channel: &Channel,
    news: &[News],
    give_up: Instant,
) -> usize {
    let format = channel.format();
    let per_message = if format.tracks_incidents() {
        1
    } else {
        news.len()
    };
    let mut delivered = 0;
    for batch in news.chunks(per_message) {
        let content = message::about(batch, format.longest_text());
        if let Err(why) = channel.deliver(executor, &content, give_up).await {
            let warning = Warning::AlertNotDelivered {
                channel: &channel.label,
                why: &why.to_string(),
            };
            executor.surroundings.dispatcher.warn(&warning);
            break;
        }
        delivered += batch.len();
    }
    delivered
}

pub(super) async fn ask<T: Send + 'static>(
    recorder: &Recorder,
    review: &Review,
    question: fn(&Review, &store::Store) -> T,
) -> T {
    let review = review.clone();
    recorder.ask(move |store| question(&review, store)).await
}

fn set_up_trouble(channel: &Channel) -> Option<String> {
    let mistake = channel.transport.as_ref().err().map(ToString::to_string);
    mistake.or_else(|| channel.doubt.clone())
}

fn unknown_tag(tags: &[String], listings: &Listings) -> Option<String> {
    let known = || listings.by_name.values().flat_map(|listed| &listed.tags);
    let unknown = tags.iter().find(|tag| !known().any(|own| own == *tag))?;
    let hint = did_you_mean(unknown, known().map(String::as_str));
    Some(format!("no probe or job has the tag `{unknown}`{hint}"))
}
