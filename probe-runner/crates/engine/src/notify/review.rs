//! A review brings one channel's ledger up to date, and says what is due. All of it runs on the store's thread.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::num::NonZeroU16;
use std::sync::Arc;

use model::policy::incidents::{Census, Ledger, Listings, Rules, Sighting, Silences};
use model::policy::roster::Entry;
use model::record::Record;
use model::sleep_log::SleepLog;
use model::time::Millis;
use model::watch::Source;
use store::{Database, Scope, Store, StoredLedger};
use warden::clock;

use super::feed::{self, Feed};
use super::news::News;
use super::subscription::Subscription;

/// A new channel learns what is wrong from this many records before the command's own.
const RECORDS_FOR_NEW_LEDGER: usize = 1000;
/// While nothing happens, a ledger is saved only once in this many records, so that a calm run writes nothing more.
const LONGEST_LAG: i64 = 100;

/// This is what the command knows, whichever the channel.
pub struct Occasion {
    pub config: Option<String>,
    pub listings: Arc<Listings>,
    pub command_started: Millis,
    /// These have just finished.
    pub results: Vec<Record>,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The command looks only for runs that were killed.
    BeforeWork,
    AfterWork,
}

#[derive(Clone)]
pub struct Review {
    pub subscription: Subscription,
    pub occasion: Arc<Occasion>,
}

/// This is a ledger as a review has left it.
#[derive(Default)]
pub struct Reviewed {
    pub news: Vec<News>,
    stored: StoredLedger,
    needs_saving: bool,
    /// It has results that the database has not, and would count them twice if it were saved.
    is_ahead_of_store: bool,
    inherited: Vec<String>,
}

impl Reviewed {
    pub fn is_idle(&self) -> bool {
        self.news.is_empty() && !self.needs_saving
    }
}

impl Review {
    /// Changes nothing.
    pub fn draft(&self, store: &Store) -> Reviewed {
        let reviewed = store.consult_creating(|database| self.draft_from(store, database));
        reviewed.unwrap_or_else(|| self.draft_with_no_memory())
    }

    /// This must be done in the channel's turn. The ledger is saved, so that what is not delivered stays due.
    pub fn settle(&self, store: &Store) -> Reviewed {
        let mut reviewed = self.draft(store);
        let is_remembered = !reviewed.needs_saving || self.save(store, &reviewed);
        if !is_remembered && self.occasion.results.is_empty() {
            // A command with no result of its own would otherwise say the same each time.
            reviewed.news.clear();
        }
        reviewed
    }

    pub fn mark_told(&self, store: &Store, mut reviewed: Reviewed) {
        let ids = reviewed.news.iter().map(|news| news.incident.as_str());
        reviewed.stored.ledger.mark_told(ids, clock::now());
        self.save(store, &reviewed);
    }

    fn save(&self, store: &Store, reviewed: &Reviewed) -> bool {
        let Subscription {
            ledger,
            earlier_topic,
            ..
        } = &self.subscription;
        let save = |database: &Database| {
            database.set_ledger(ledger, &reviewed.stored, earlier_topic, &reviewed.inherited)
        };
        !reviewed.is_ahead_of_store && store.consult(save).is_some()
    }

    fn draft_from(&self, store: &Store, database: &Database) -> Result<Reviewed, store::Error> {
        let occasion = &self.occasion;
        let config = occasion.config.as_deref();
        let last = database.last_record_position()?;
        let before = database.ledger(&self.subscription.ledger)?;
        let StoredLedger { seen, mut ledger } =
            before.clone().unwrap_or_else(|| self.new_ledger(last));
        let inherited = self.inherit(database, &mut ledger)?;

        let sleep_log = &store.sleep_log();
        let unstored = &feed::unstored(store, database, config, &occasion.results)?;
        let feed = Feed {
            database,
            config,
            rules: &self.subscription.rules,
            sleep_log,
            unstored,
        };
        let has_kill = feed.fold_into(&mut ledger, seen, last)?;
        if occasion.stage == Stage::BeforeWork && !has_kill {
            return Ok(Reviewed::default());
        }
        // What is about to run, or has run unrecorded, would seem late.
        if unstored.is_empty() && occasion.stage == Stage::AfterWork {
            self.take_census(database, &mut ledger, sleep_log)?;
        }
        if before.is_none() {
            ledger.forget_ended_before(occasion.command_started);
        }

        let news = self.news_in(&mut ledger, database, unstored)?;
        let has_changed = before.is_none_or(|before| before.ledger != ledger);
        Ok(Reviewed {
            news,
            needs_saving: has_changed || last - seen > LONGEST_LAG,
            is_ahead_of_store: !unstored.is_empty(),
            stored: StoredLedger { seen: last, ledger },
            inherited,
        })
    }

    fn new_ledger(&self, last_position: i64) -> StoredLedger {
        let look_back = RECORDS_FOR_NEW_LEDGER + self.occasion.results.len();
        StoredLedger {
            seen: last_position - i64::try_from(look_back).unwrap_or(last_position),
            ledger: Ledger::default(),
        }
    }

    /// The most urgent comes first.
    fn news_in(
        &self,
        ledger: &mut Ledger,
        database: &Database,
        unstored: &[Record],
    ) -> Result<Vec<News>, store::Error> {
        let silences = database.silences(self.occasion.config.as_deref())?;
        let mut news = Vec::new();
        for (notice, incident) in ledger.due(&self.subscription.rules, &silences, clock::now()) {
            news.push(News::of(notice, &incident, unstored, Some(database))?);
        }
        news.sort_by_cached_key(|news| {
            (
                news.event(),
                Reverse(news.condition),
                news.items[0].name.clone(),
            )
        });
        Ok(news)
    }

    /// With no memory of what was told, too many alerts are better than none.
    fn draft_with_no_memory(&self) -> Reviewed {
        let results = &self.occasion.results;
        let rules = Rules {
            after: Some(NonZeroU16::MIN),
            ..self.subscription.rules.clone()
        };
        let mut ledger = Ledger::default();
        for record in results {
            let mut record = record.clone();
            if let Some(watch) = &mut record.watch {
                watch.after = None;
            }
            if let Some(sighting) = Sighting::of(&record, None) {
                ledger.fold(&rules, &sighting, &SleepLog::default());
            }
        }
        let due = ledger.due(&rules, &Silences::default(), clock::now());
        let news = due
            .iter()
            .filter_map(|(notice, incident)| News::of(*notice, incident, results, None).ok());
        Reviewed {
            news: news.collect(),
            is_ahead_of_store: true,
            ..Reviewed::default()
        }
    }

    /// Takes over the outages of an earlier format that are this configuration's, and gives their names.
    fn inherit(
        &self,
        database: &Database,
        ledger: &mut Ledger,
    ) -> Result<Vec<String>, store::Error> {
        let outages = database.outages(&self.subscription.earlier_topic)?;
        if outages.is_empty() {
            return Ok(Vec::new());
        }
        let mut own: HashSet<_> = database
            .watches(self.occasion.config.as_deref())?
            .into_keys()
            .collect();
        own.extend(self.occasion.listings.by_name.keys().cloned());
        let mut inherited = Vec::new();
        for (name, outage) in outages.into_iter().filter(|(name, _)| own.contains(name)) {
            let scope = Scope {
                config: None,
                name: &name,
                aim: None,
            };
            if let Some(latest) = database.latest_in(scope, self.occasion.command_started)? {
                ledger.inherit(&latest, outage.since, outage.told_at);
            }
            inherited.push(name);
        }
        Ok(inherited)
    }

    fn take_census(
        &self,
        database: &Database,
        ledger: &mut Ledger,
        sleep_log: &SleepLog,
    ) -> Result<(), store::Error> {
        let listings = &self.occasion.listings;
        let config = self.occasion.config.as_deref();
        let now = clock::now();
        let mut watches = database.watches(config)?;
        for (name, listed) in &listings.by_name {
            if listed.listing.every().is_some() && !watches.contains_key(name) {
                let earlier = database.latest_in(
                    Scope {
                        config,
                        name,
                        aim: None,
                    },
                    now,
                )?;
                watches.extend(earlier.map(|record| (name.clone(), vec![entry_for(&record)])));
            }
        }
        ledger.take_census(
            &self.subscription.rules,
            &Census {
                listings,
                watches: &watches,
                sleep_log,
                now,
            },
        );
        Ok(())
    }
}

/// A record that was imported, or is of an earlier format, belongs to no watch but still shows when its name ran.
fn entry_for(record: &Record) -> Entry {
    Entry {
        aim: None,
        definition: None,
        source: Source::File,
        was_configured: false,
        first_run: record.started_at.0,
        last_run: record.ended_at(),
        position: 0,
    }
}
