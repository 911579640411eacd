//! A name may have been run with several aims. This says which of them are still checked, and which are late.

use std::time::Duration;

use crate::sleep_log::SleepLog;
use crate::time::{self, DAY, HOUR, Millis};
use crate::watch::Source;

/// What the configuration does not vouch for is no longer checked after this long with no run.
const LAPSES_AFTER: Duration = DAY.saturating_mul(8);
/// A guard's clients move on to other models without a word.
const CLIENT_LAPSES_AFTER: Duration = DAY;
/// What has no `every` is taken to run at least this often.
const ASSUMED_PERIOD: Duration = DAY;

/// This is what the store remembers of one watch.
#[derive(Clone, Debug)]
pub struct Entry {
    pub aim: Option<String>,
    pub definition: Option<String>,
    pub source: Source,
    /// Its name had a table when it last ran. For a job of Hermes, it was active when that was last read.
    pub was_configured: bool,
    pub first_run: Millis,
    /// Its last run ended at this time.
    pub last_run: Millis,
    /// This is its last run's place in the store, which no clock change can reorder.
    pub position: i64,
}

/// This is what the configuration says of a name now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listing {
    Enabled {
        every: Option<Duration>,
    },
    Disabled,
    Absent,
    /// The file cannot be trusted to say.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Checked,
    Overdue,
    /// Somebody tried the probe with other flags, which says nothing about the probe as it is scheduled.
    Experiment,
    /// A mistake kept it from having an aim, and a later run with one speaks for it.
    Clarified,
    Unchecked,
}

impl Entry {
    /// Only runs that have gone on for a while show that a scheduler is behind them.
    fn span(&self) -> Duration {
        time::between(self.first_run, self.last_run)
    }

    fn is_own_aim(&self) -> bool {
        self.aim.is_some() && !matches!(self.source, Source::Override | Source::Hermes)
    }

    /// Words on a command line do not show whether they were typed or filled in.
    fn is_defined(&self) -> bool {
        self.definition
            .as_ref()
            .is_some_and(|definition| !definition.is_empty())
    }
}

impl Presence {
    pub fn counts(self) -> bool {
        matches!(self, Self::Checked | Self::Overdue)
    }
}

impl Listing {
    pub fn every(self) -> Option<Duration> {
        match self {
            Self::Enabled { every } => every,
            Self::Disabled | Self::Absent | Self::Unknown => None,
        }
    }

    pub fn is_late_after(self, quiet: Duration) -> bool {
        self.every().is_some_and(|every| quiet > every * 2)
    }

    /// Judges a name by its silence alone, as is needed for records that belong to no watch.
    pub fn presence_after(self, quiet: Duration) -> Presence {
        match self {
            Self::Enabled { .. } if self.is_late_after(quiet) => Presence::Overdue,
            Self::Enabled { .. } => Presence::Checked,
            Self::Absent | Self::Unknown if quiet < LAPSES_AFTER => Presence::Checked,
            Self::Absent | Self::Unknown | Self::Disabled => Presence::Unchecked,
        }
    }
}

/// These are all the watches of one name in one configuration.
pub struct Roster<'a> {
    entries: &'a [Entry],
    listing: Listing,
    /// This is the watch that the name now stands for: the last to run, and one with no overrides if there is any.
    main: Option<&'a Entry>,
}

impl<'a> Roster<'a> {
    pub fn new(entries: &'a [Entry], listing: Listing) -> Self {
        // A built-in probe that has nothing to aim at without flags is defined by them.
        let is_own =
            |entry: &Entry| entry.is_own_aim() || (entry.aim.is_none() && entry.was_configured);
        let rank = |entry: &&Entry| (is_own(entry), entry.position);
        Self {
            entries,
            listing,
            main: entries.iter().max_by_key(rank),
        }
    }

    pub fn presence(&self, entry: &Entry, sleep_log: &SleepLog, now: Millis) -> Presence {
        let quiet = sleep_log.awake_between(entry.last_run, now);
        if entry.source == Source::Hermes {
            let is_scheduled =
                entry.was_configured && quiet < LAPSES_AFTER && self.listing != Listing::Disabled;
            return if is_scheduled {
                Presence::Checked
            } else {
                Presence::Unchecked
            };
        }
        let was_removed = self.listing == Listing::Absent && entry.was_configured;
        if was_removed || self.listing == Listing::Disabled {
            return Presence::Unchecked;
        }
        if entry.aim.is_none() && !self.is_main(entry) {
            return Presence::Clarified;
        }
        if entry.source == Source::Client && quiet >= CLIENT_LAPSES_AFTER {
            return Presence::Unchecked;
        }
        if self.is_main(entry) {
            return self.listing.presence_after(quiet);
        }
        self.presence_beside_main(entry, quiet)
    }

    fn presence_beside_main(&self, entry: &Entry, quiet: Duration) -> Presence {
        let period = self.listing.every().unwrap_or(ASSUMED_PERIOD);
        let has_lapsed = quiet >= LAPSES_AFTER.max(period * 3);
        let is_replaced = self.entries.iter().any(|later| replaces(later, entry));
        // An edit to a crontab looks like one more value, until the new address has kept the old one's schedule.
        let successors = || {
            self.entries
                .iter()
                .filter(|later| began_after(later, entry))
        };
        let is_succeeded =
            quiet > period * 2 && successors().any(|later| later.span() >= period / 2);
        if has_lapsed || is_replaced || is_succeeded {
            return Presence::Unchecked;
        }
        let may_be_succeeded = quiet <= period * 3 && successors().next().is_some();
        let is_late =
            entry.span() >= period && self.listing.is_late_after(quiet) && !may_be_succeeded;
        match entry.source {
            Source::Override if entry.span() < HOUR => Presence::Experiment,
            Source::File | Source::Caller if is_late => Presence::Overdue,
            _ => Presence::Checked,
        }
    }

    pub fn is_main(&self, entry: &Entry) -> bool {
        self.main.is_some_and(|main| main.aim == entry.aim)
    }
}

/// An edit replaces an aim. Another value of a variable in the caller's environment stands beside it.
fn replaces(later: &Entry, earlier: &Entry) -> bool {
    if later.position <= earlier.position || !later.is_own_aim() || !earlier.is_own_aim() {
        return false;
    }
    let are_both_from_file = later.source == Source::File && earlier.source == Source::File;
    let are_both_defined = later.is_defined() && earlier.is_defined();
    are_both_from_file || (are_both_defined && later.definition != earlier.definition)
}

fn began_after(later: &Entry, earlier: &Entry) -> bool {
    later.first_run >= earlier.last_run
        && later.position > earlier.position
        && later.is_own_aim()
        && earlier.is_own_aim()
}

#[cfg(test)]
mod tests {
    use super::Presence::{Checked, Clarified, Experiment, Overdue, Unchecked};
    use super::Source::{Caller, Client, File, Override};
    use super::*;

    const HOURLY: Listing = Listing::Enabled { every: Some(HOUR) };
    const UNSCHEDULED: Listing = Listing::Enabled { every: None };

    /// An entry is its source, its definition, and how many hours ago it first and last ran. It has no aim if its
    /// definition is empty. They are in the order of their last runs.
    fn presences(listing: Listing, rows: &[(Source, &str, i64, i64)]) -> Vec<Presence> {
        let mut entries = Vec::new();
        for (&(source, definition, first, last), position) in rows.iter().zip(0..) {
            entries.push(Entry {
                aim: (!definition.is_empty()).then(|| position.to_string()),
                definition: Some(definition.to_owned()),
                source,
                was_configured: source != Client,
                first_run: -first * time::millis(HOUR),
                last_run: -last * time::millis(HOUR),
                position,
            });
        }
        let roster = Roster::new(&entries, listing);
        let presence = |entry| roster.presence(entry, &SleepLog::default(), 0);
        entries.iter().map(presence).collect()
    }

    #[test]
    fn an_edit_replaces_an_aim_and_another_value_stands_beside_it() {
        for (earlier, later, expected) in [
            ((File, "a"), (File, "a"), Unchecked),
            ((Caller, "a"), (Caller, "b"), Unchecked),
            ((Caller, "a"), (Caller, "a"), Checked),
            ((File, "a"), (Caller, "a"), Checked),
            ((File, ""), (File, "a"), Clarified),
            ((File, "a"), (File, ""), Checked),
        ] {
            let rows = [(earlier.0, earlier.1, 0, 0), (later.0, later.1, 0, 0)];
            assert_eq!(presences(HOURLY, &rows), [expected, Checked], "{rows:?}");
        }
    }

    #[test]
    fn a_run_with_overrides_does_not_hide_that_the_probe_is_late() {
        let rows = [(File, "a", 9, 3), (Override, "b", 0, 0)];
        assert_eq!(presences(HOURLY, &rows), [Overdue, Experiment]);
    }

    #[test]
    fn overrides_count_if_they_last_or_are_all_there_is() {
        let rows = [(File, "a", 9, 0), (Override, "b", 9, 0)];
        assert_eq!(presences(HOURLY, &rows), [Checked, Checked]);
        assert_eq!(presences(HOURLY, &[(Override, "b", 0, 0)]), [Checked]);
    }

    #[test]
    fn a_second_address_is_late_only_if_it_was_on_a_schedule() {
        let rows = [
            (Caller, "a", 900, 200),
            (Caller, "a", 9, 3),
            (Caller, "a", 4, 4),
            (Caller, "a", 9, 0),
        ];
        assert_eq!(
            presences(HOURLY, &rows),
            [Unchecked, Overdue, Checked, Checked]
        );
    }

    #[test]
    fn an_address_is_succeeded_once_a_newer_one_has_kept_its_schedule() {
        for (listing, old_last, new, expected) in [
            (HOURLY, 3, (2, 0), Unchecked),
            (HOURLY, 3, (0, 0), Checked),
            (HOURLY, 4, (0, 0), Overdue),
            (HOURLY, 3, (4, 0), Overdue),
            (UNSCHEDULED, 49, (25, 1), Unchecked),
            (UNSCHEDULED, 47, (25, 1), Checked),
            (UNSCHEDULED, 99, (1, 1), Checked),
        ] {
            let rows = [(Caller, "a", 150, old_last), (Caller, "a", new.0, new.1)];
            assert_eq!(
                presences(listing, &rows)[0],
                expected,
                "{listing:?} {rows:?}"
            );
        }
    }

    #[test]
    fn only_the_configuration_or_a_long_silence_ends_a_name() {
        for (listing, row, expected) in [
            (UNSCHEDULED, (File, "a", 900, 900), Checked),
            (Listing::Disabled, (File, "a", 0, 0), Unchecked),
            (Listing::Absent, (File, "a", 0, 0), Unchecked),
            (Listing::Unknown, (File, "a", 0, 0), Checked),
            (Listing::Absent, (Client, "a", 23, 23), Checked),
            (Listing::Absent, (Client, "a", 25, 25), Unchecked),
        ] {
            assert_eq!(
                presences(listing, &[row]),
                [expected],
                "{listing:?} {row:?}"
            );
        }
    }
}
