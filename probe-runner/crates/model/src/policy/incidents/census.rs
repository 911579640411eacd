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

#[derive(Clone, Copy)]
pub(super) struct Late {
    pub since: Millis,
    /// It is the watch that its name stands for.
    pub is_main: bool,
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

    /// Gives each watch of a name that is late.
    pub(super) fn late(&self, name: &str, listing: Listing) -> Vec<(WatchKey, Late)> {
        let entries = self.watches.get(name).map_or(&[][..], Vec::as_slice);
        let roster = Roster::new(entries, listing);
        let mut late = Vec::new();
        for entry in entries {
            if roster.presence(entry, self.sleep_log, self.now) == Presence::Overdue {
                let key = WatchKey {
                    name: name.to_owned(),
                    aim: entry.aim.clone(),
                };
                late.push((
                    key,
                    Late {
                        since: entry.last_run,
                        is_main: roster.is_main(entry),
                    },
                ));
            }
        }
        late
    }
}
