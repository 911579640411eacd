//! When the machine slept. The kernel keeps only a total, so each run notes it and the sleeps lie between the notes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The two clocks drift by less than this on a machine that stays awake.
pub const SHORTEST_SLEEP: Duration = Duration::from_secs(1);
/// Wi-Fi, VPNs and Docker's virtual machine need about this long to come back.
const WAKING_MS: i64 = 60_000;
const NOTE_EVERY_MS: u64 = 5000;
const MOST_SLEEPS: usize = 100;

/// All times are milliseconds, and moments are since the epoch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SleepLog {
    last: ClockReading,
    #[serde(rename = "naps")]
    sleeps: Vec<Sleep>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ClockReading {
    pub at: i64,
    pub awake: i64,
    pub asleep: i64,
}

/// `slept` lies somewhere between `from` and `to`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sleep {
    from: i64,
    to: i64,
    slept: i64,
}

impl SleepLog {
    /// Whether there is anything new that is worth storing.
    pub fn update(&mut self, now: ClockReading, last_sleep: Option<(i64, i64)>) -> bool {
        let earlier = self.last;
        self.note(now, last_sleep);
        now.at.abs_diff(earlier.at) >= NOTE_EVERY_MS
    }

    fn note(&mut self, now: ClockReading, last_sleep: Option<(i64, i64)>) {
        let boot = ClockReading {
            at: now.at - now.awake - now.asleep,
            awake: 0,
            asleep: 0,
        };
        let earlier = Some(std::mem::replace(&mut self.last, now))
            .filter(|earlier| earlier.at >= boot.at)
            .unwrap_or(boot);
        let mut vague = Sleep {
            from: earlier.at,
            to: now.at,
            slept: now.asleep - earlier.asleep,
        };
        let exact = last_sleep
            .filter(|(from, to)| earlier.at <= *from && from < to)
            .map(|(from, to)| Sleep {
                from,
                to,
                slept: to - from,
            });
        if let Some(exact) = exact {
            (vague.to, vague.slept) = (exact.from, vague.slept - exact.slept);
        }
        self.sleeps.extend(
            [vague]
                .into_iter()
                .chain(exact)
                .filter(|sleep| sleep.slept >= crate::time::millis(SHORTEST_SLEEP)),
        );
        self.sleeps
            .drain(..self.sleeps.len().saturating_sub(MOST_SLEEPS));
    }

    /// Only sleep that is certain counts, so that a dead job is never excused.
    pub fn asleep_since(&self, moment: i64) -> Duration {
        let certain = self
            .sleeps
            .iter()
            .map(|sleep| (sleep.slept - moment.saturating_sub(sleep.from).max(0)).max(0));
        Duration::from_millis(certain.sum::<i64>() as u64)
    }

    pub fn awake_between(&self, moment: i64, now: i64) -> Duration {
        Duration::from_millis(now.saturating_sub(moment).max(0) as u64)
            .saturating_sub(self.asleep_since(moment))
    }

    pub fn woke_shortly_before(&self, moment: i64) -> bool {
        self.sleeps.last().is_some_and(|sleep| {
            moment >= sleep.from && moment - (sleep.from + sleep.slept) < WAKING_MS
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000;

    fn after_a_night(last_sleep: Option<(i64, i64)>) -> SleepLog {
        let mut sleeps = SleepLog::default();
        sleeps.note(
            ClockReading {
                at: 22 * HOUR,
                awake: HOUR,
                asleep: 0,
            },
            None,
        );
        sleeps.note(
            ClockReading {
                at: 31 * HOUR,
                awake: 2 * HOUR,
                asleep: 8 * HOUR,
            },
            last_sleep,
        );
        sleeps
    }

    #[test]
    fn only_certain_sleep_counts() {
        let hours =
            |sleeps: &SleepLog, since| sleeps.asleep_since(since * HOUR).as_millis() as i64 / HOUR;
        assert_eq!(
            [20, 23, 31].map(|since| hours(&after_a_night(None), since)),
            [8, 7, 0]
        );
        assert_eq!(hours(&after_a_night(Some((23 * HOUR, 31 * HOUR))), 23), 8);
    }

    #[test]
    fn waking_is_known_where_the_system_gives_its_time() {
        assert!(!after_a_night(None).woke_shortly_before(31 * HOUR));
        assert!(after_a_night(Some((23 * HOUR, 31 * HOUR))).woke_shortly_before(31 * HOUR + 5000));
    }
}
