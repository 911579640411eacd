//! The kernel keeps only a total of the machine's sleep, so each run notes it, and the sleeps lie between the notes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::{self, Millis};

/// The two clocks drift by less than this on a machine that stays awake.
pub const SHORTEST_SLEEP: Duration = Duration::from_secs(1);
/// Wi-Fi, VPNs and Docker's virtual machine need about this long to come back.
const WAKING: Duration = Duration::from_mins(1);
const STORE_EVERY: Duration = Duration::from_secs(5);
const MOST_SLEEPS: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SleepLog {
    last: ClockReading,
    #[serde(rename = "naps")]
    sleeps: Vec<Sleep>,
}

/// By the time `at`, the machine had been awake and asleep for this long since it booted.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ClockReading {
    pub at: Millis,
    pub awake: Millis,
    pub asleep: Millis,
}

/// `slept` lies somewhere between `from` and `to`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sleep {
    from: Millis,
    to: Millis,
    slept: Millis,
}

impl SleepLog {
    /// `last_sleep` is when the machine last fell asleep and woke, on a system that tells.
    /// Returns whether there is anything new that is worth storing.
    pub fn update(&mut self, now: ClockReading, last_sleep: Option<(Millis, Millis)>) -> bool {
        let is_worth_storing = time::distance(self.last.at, now.at) >= STORE_EVERY;
        let boot = now.at_boot();
        let earlier = if self.last.at >= boot.at {
            self.last
        } else {
            boot
        };
        self.last = now;

        let total = Sleep::between(earlier, now);
        match last_sleep.map(|(from, to)| Sleep::exactly(from, to)) {
            Some(exact) if exact.from >= earlier.at && exact.slept > 0 => {
                self.add(total.before(exact));
                self.add(exact);
            }
            _ => self.add(total),
        }
        let excess = self.sleeps.len().saturating_sub(MOST_SLEEPS);
        self.sleeps.drain(..excess);
        is_worth_storing
    }

    fn add(&mut self, sleep: Sleep) {
        if time::duration(sleep.slept) >= SHORTEST_SLEEP {
            self.sleeps.push(sleep);
        }
    }

    /// Only sleep that is certain counts, so that a dead job is never excused.
    pub fn asleep_since(&self, moment: Millis) -> Duration {
        self.sleeps
            .iter()
            .map(|sleep| sleep.certainly_after(moment))
            .sum()
    }

    pub fn awake_between(&self, moment: Millis, now: Millis) -> Duration {
        time::between(moment, now).saturating_sub(self.asleep_since(moment))
    }

    pub fn woke_shortly_before(&self, moment: Millis) -> bool {
        let Some(sleep) = self.sleeps.last() else {
            return false;
        };
        let earliest_waking = sleep.from + sleep.slept;
        moment >= sleep.from && time::between(earliest_waking, moment) < WAKING
    }
}

impl ClockReading {
    fn at_boot(self) -> Self {
        Self {
            at: self.at - self.awake - self.asleep,
            awake: 0,
            asleep: 0,
        }
    }
}

impl Sleep {
    fn between(earlier: ClockReading, later: ClockReading) -> Self {
        Self {
            from: earlier.at,
            to: later.at,
            slept: later.asleep - earlier.asleep,
        }
    }

    fn exactly(from: Millis, to: Millis) -> Self {
        let slept = to - from;
        Self { from, to, slept }
    }

    /// Gives what is left of it without its last part.
    fn before(self, last_part: Self) -> Self {
        Self {
            from: self.from,
            to: last_part.from,
            slept: self.slept - last_part.slept,
        }
    }

    /// The machine may have slept through all of the time before `moment`.
    fn certainly_after(self, moment: Millis) -> Duration {
        time::duration(self.slept).saturating_sub(time::between(self.from, moment))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOUR: Millis = 3_600_000;
    const EVENING: ClockReading = ClockReading {
        at: 22 * HOUR,
        awake: HOUR,
        asleep: 0,
    };
    const MORNING: ClockReading = ClockReading {
        at: 31 * HOUR,
        awake: 2 * HOUR,
        asleep: 8 * HOUR,
    };
    const NIGHT: (Millis, Millis) = (23 * HOUR, 31 * HOUR);

    fn after_a_night(last_sleep: Option<(Millis, Millis)>) -> SleepLog {
        let mut log = SleepLog::default();
        log.update(EVENING, None);
        log.update(MORNING, last_sleep);
        log
    }

    #[test]
    fn only_certain_sleep_counts() {
        for (since, hours) in [(20, 8), (23, 7), (31, 0)] {
            let asleep = after_a_night(None).asleep_since(since * HOUR);
            assert_eq!(asleep, Duration::from_hours(hours), "since {since}");
        }
    }

    #[test]
    fn all_of_a_sleep_is_certain_where_the_system_gives_its_time() {
        let asleep = after_a_night(Some(NIGHT)).asleep_since(23 * HOUR);
        assert_eq!(asleep, Duration::from_hours(8));
    }

    #[test]
    fn waking_is_known_where_the_system_gives_its_time() {
        assert!(!after_a_night(None).woke_shortly_before(31 * HOUR));
        assert!(after_a_night(Some(NIGHT)).woke_shortly_before(31 * HOUR + 5000));
    }

    #[test]
    fn a_stored_log_keeps_its_fields_and_may_gain_others() {
        let stored = json!({
            "last": {"at": 31 * HOUR, "awake": 2 * HOUR, "asleep": 8 * HOUR},
            "naps": [{"from": 22 * HOUR, "to": 31 * HOUR, "slept": 8 * HOUR}],
        });
        assert_eq!(json!(after_a_night(None)), stored);
        let mut later = stored.clone();
        later["new"] = json!([1]);
        later["naps"][0]["new"] = json!([1]);
        assert_eq!(json!(SleepLog::deserialize(later).unwrap()), stored);
    }
}
