//! The census says what no result does: which watches are late, and which are no longer checked.

use std::collections::BTreeMap;

use crate::policy::roster::{Entry, Listing, Presence, Roster};
use crate::sleep_log::SleepLog;
use crate::time::Millis;
use crate::watch::WatchKey;

/// This is what the configuration says of every name.
#[derive(Clone, Debug)]
pub struct Listings {
    pub by_name: BTreeMap<String, Listed>,
    pub of_any_other: Listing,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub listing: Listing,
    pub tags: Vec<String>,
}

pub struct Census<'a> {
    pub listings: &'a Listings,
    pub watches: &'a BTreeMap<String, Vec<Entry>>,
    pub sleep_log: &'a SleepLog,
    pub now: Millis,
}

impl Census<'_> {
    /// `last_seen` is for a watch that the store does not list.
    pub(super) fn is_unchecked(&self, key: &WatchKey, last_seen: Millis) -> bool {
        let listed = self.listings.by_name.get(&key.name);
        let listing = listed.map_or(self.listings.of_any_other, |listed| listed.listing);
        let entries = self.watches.get(&key.name).map_or(&[][..], Vec::as_slice);
        let presence = match entries.iter().find(|entry| entry.aim == key.aim) {
            Some(entry) => Roster::new(entries, listing).presence(entry, self.sleep_log, self.now),
            None => listing.presence_after(self.sleep_log.awake_between(last_seen, self.now)),
        };
        presence == Presence::Unchecked
    }

    /// Gives each watch of a name that is late, with the end of its last run.
    pub(super) fn late(&self, name: &str, listing: Listing) -> Vec<(WatchKey, Millis)> {
        let entries = self.watches.get(name).map_or(&[][..], Vec::as_slice);
        let roster = Roster::new(entries, listing);
        let key_of = |entry: &Entry| WatchKey {
            name: name.to_owned(),
            aim: entry.aim.clone(),
        };
        entries
            .iter()
            .filter(|entry| roster.presence(entry, self.sleep_log, self.now) == Presence::Overdue)
            .map(|entry| (key_of(entry), entry.last_run))
            .collect()
    }
}
