//! A review brings one channel's ledger up to date, and says what is due. All of it runs on the store's thread.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::num::NonZeroU16;
use std::sync::Arc;

use model::policy::incidents::{Census, Ledger, Listings, Look, Rules, Silences};
use model::policy::roster::Entry;
use model::reason::Reason;
use model::record::Record;
use model::sleep_log::SleepLog;
use model::time::Millis;
use model::watch::Source;
use store::{Database, Scope, Store, StoredLedger};
use warden::clock;

use super::news::{News, find_record};

/// A new channel learns what is wrong from this many records before the command's own.
const RECORDS_FOR_NEW_LEDGER: usize = 1000;
/// While nothing happens, a ledger is saved only once in this many records, so that a calm run writes nothing more.
const LONGEST_LAG: i64 = 100;

/// This says where a channel's ledger is, and what its rules are.
#[derive(Clone)]
pub struct Reader {
    pub ledger: String,
    /// An earlier format kept its outages under this.
    pub earlier_topic: String,
    pub rules: Rules,
}

/// This is what the command knows, whichever the channel.
pub struct Occasion {
    pub config: Option<String>,
    /// There are none if the file has changed since it was read.
    pub listings: Option<Arc<Listings>>,
    pub command_started: Millis,
    /// These have just finished.
    pub results: Vec<Record>,
    /// The command's work is still to come, and it looks only for runs that were killed.
    pub is_before_work: bool,
}

#[derive(Clone)]
pub struct Review {
    pub reader: Reader,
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
    pub fn look(&self, store: &Store) -> Reviewed {
        let reviewed = store.consult_creating(|database| self.look_in(store, database));
        reviewed.unwrap_or_else(|| self.look_with_no_memory())
    }

    /// This must be done in the channel's turn. The ledger is saved, so that what is not delivered stays due.
    pub fn settle(&self, store: &Store) -> Reviewed {
        let mut reviewed = self.look(store);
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
        let Reader {
            ledger,
            earlier_topic,
            ..
        } = &self.reader;
        let save = |database: &Database| {
            database.set_ledger(ledger, &reviewed.stored, earlier_topic, &reviewed.inherited)
        };
        !reviewed.is_ahead_of_store && store.consult(save).is_some()
    }

    fn look_in(&self, store: &Store, database: &Database) -> Result<Reviewed, store::Error> {
        let occasion = &self.occasion;
        let last = database.last_record_position()?;
        let before = database.ledger(&self.reader.ledger)?;
        let look_back = RECORDS_FOR_NEW_LEDGER + occasion.results.len();
        let mut stored = before.clone().unwrap_or(StoredLedger {
            seen: last - i64::try_from(look_back).unwrap_or(last),
            ledger: Ledger::default(),
        });
        let inherited = self.inherit(database, &mut stored.ledger)?;
        let sleep_log = store.sleep_log();
        let mut folder = Folder {
            rules: &self.reader.rules,
            ledger: &mut stored.ledger,
            sleep_log: &sleep_log,
            has_seen_a_kill: false,
        };
        folder.fold_stored(database, occasion.config.as_deref(), stored.seen, last)?;
        let unstored = self.unstored(store, database)?;
        for record in &unstored {
            folder.fold(record, find_root(record, &unstored, database)?.as_ref());
        }
        if occasion.is_before_work && !folder.has_seen_a_kill {
            return Ok(Reviewed::default());
        }
        if unstored.is_empty() && !occasion.is_before_work {
            self.take_census(database, &mut stored.ledger, &sleep_log)?;
        }
        if before.is_none() {
            stored.ledger.forget_ended_before(occasion.command_started);
        }
        let silences = database.silences(occasion.config.as_deref())?;
        let mut news = Vec::new();
        for (notice, incident) in stored
            .ledger
            .due(&self.reader.rules, &silences, clock::now())
        {
            news.push(News::of(notice, &incident, &unstored, Some(database))?);
        }
        news.sort_by_cached_key(|news| {
            (
                news.event(),
                Reverse(news.condition),
                news.items[0].name.clone(),
            )
        });
        stored.seen = last;
        Ok(Reviewed {
            needs_saving: before.is_none_or(|before| {
                before.ledger != stored.ledger || last - before.seen > LONGEST_LAG
            }),
            is_ahead_of_store: !unstored.is_empty(),
            news,
            stored,
            inherited,
        })
    }

    /// With no memory of what was told, too many alerts are better than none.
    fn look_with_no_memory(&self) -> Reviewed {
        let results = &self.occasion.results;
        let rules = Rules {
            after: Some(NonZeroU16::MIN),
            ..self.reader.rules.clone()
        };
        let mut ledger = Ledger::default();
        for record in results {
            let mut record = record.clone();
            if let Some(watch) = &mut record.watch {
                watch.after = None;
            }
            if let Some(look) = Look::of(&record, None) {
                ledger.fold(&rules, &look, &SleepLog::default());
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

    /// Gives the results that a locked database has kept in their journals, in the order in which they ended.
    fn unstored(&self, store: &Store, database: &Database) -> Result<Vec<Record>, store::Error> {
        let results = &self.occasion.results;
        let Some(last) = results.iter().max_by_key(|record| record.ended_at()) else {
            return Ok(Vec::new());
        };
        if database.has(&last.id)? {
            return Ok(Vec::new());
        }
        let mut unstored = store.waiting(database);
        unstored.retain(|record| {
            record
                .watch
                .as_ref()
                .is_some_and(|watch| watch.config == self.occasion.config)
        });
        for record in results {
            if !database.has(&record.id)? {
                unstored.push(record.clone());
            }
        }
        unstored.sort_by_key(Record::ended_at);
        Ok(unstored)
    }

    /// Takes over the outages of an earlier format that are this configuration's, and gives their names.
    fn inherit(
        &self,
        database: &Database,
        ledger: &mut Ledger,
    ) -> Result<Vec<String>, store::Error> {
        let outages = database.outages(&self.reader.earlier_topic)?;
        if outages.is_empty() {
            return Ok(Vec::new());
        }
        let mut own: HashSet<_> = database
            .watches(self.occasion.config.as_deref())?
            .into_keys()
            .collect();
        own.extend(
            self.occasion
                .listings
                .iter()
                .flat_map(|listings| listings.by_name.keys().cloned()),
        );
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
        let Some(listings) = &self.occasion.listings else {
            return Ok(());
        };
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
            &self.reader.rules,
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

struct Folder<'a> {
    rules: &'a Rules,
    ledger: &'a mut Ledger,
    sleep_log: &'a SleepLog,
    has_seen_a_kill: bool,
}

impl Folder<'_> {
    fn fold_stored(
        &mut self,
        database: &Database,
        config: Option<&str>,
        after: i64,
        through: i64,
    ) -> Result<(), store::Error> {
        database.each_between(config, after, through, |is_ok, json| {
            if !is_ok || !self.ledger.is_calm() {
                let record = Record::from_stored(json)?;
                self.fold(&record, find_root(&record, &[], database)?.as_ref());
            }
            Ok(())
        })
    }

    fn fold(&mut self, record: &Record, root: Option<&Record>) {
        if let Some(look) = Look::of(record, root) {
            self.has_seen_a_kill |= matches!(record.reason, Reason::Lost | Reason::Interrupted);
            self.ledger.fold(self.rules, &look, self.sleep_log);
        }
    }
}

fn find_root(
    record: &Record,
    unstored: &[Record],
    database: &Database,
) -> Result<Option<Record>, store::Error> {
    match &record.details.caused_by {
        Some(id) => find_record(id, unstored, Some(database)),
        None => Ok(None),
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
