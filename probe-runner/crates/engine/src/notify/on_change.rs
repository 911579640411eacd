//! `--on-change` treats stdout as a channel that hears only of the command's own probes.

use std::sync::Arc;

use model::policy::roster::Listing;
use model::record::Record;
use store::{LockName, Recorder};
use warden::clock;

use super::news::{Development, Item, News};
use super::notifier::{TURN_LIMIT, ask};
use super::review::{Occasion, Review, Stage};
use super::subscription::Subscription;
use crate::config::Config;

/// `show` gets what is due, and says whether it was shown.
pub async fn on_change(
    config: &Config,
    recorder: &Recorder,
    results: &[Record],
    show: impl FnOnce(&[News]) -> bool,
) {
    let review = Review {
        subscription: Subscription::of_stdout(config),
        occasion: Arc::new(occasion(config, results)),
    };
    let Some(_turn) = recorder
        .claim_within(LockName::Named(&review.subscription.ledger), TURN_LIMIT)
        .await
    else {
        // What is due stays due for the next run.
        return;
    };
    let mut reviewed = ask(recorder, &review, Review::settle).await;
    let has_run = |name: &String| results.iter().any(|record| record.probe == *name);
    // What is no longer checked has no run of its own left to say so.
    let is_ours = |item: &Item| has_run(&item.name) || item.event == Development::Unchecked;
    reviewed.news.retain(|news| news.items.iter().any(is_ours));
    if !reviewed.news.is_empty() && show(&reviewed.news) {
        recorder
            .ask(move |store| review.mark_told(store, reviewed))
            .await;
    }
}

fn occasion(config: &Config, results: &[Record]) -> Occasion {
    let mut listings = config.listings();
    // What is late is not running, and so has no stdout to be told on.
    for listed in listings.by_name.values_mut() {
        if listed.listing.every().is_some() {
            listed.listing = Listing::Enabled { every: None };
        }
    }
    let first_start = results.iter().map(|record| record.started_at.0).min();
    Occasion {
        config: config.identity(),
        listings: Arc::new(listings),
        command_started: first_start.unwrap_or_else(clock::now),
        results: results.to_vec(),
        stage: Stage::AfterWork,
    }
}
