//! When the machine slept. The kernel keeps only a total, so each run notes it and the naps lie between the notes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sys;

const SHORTEST_NAP_MS: i64 = 1000;
/// Wi-Fi, VPNs and Docker's virtual machine need about this long to come back.
const WAKING_MS: i64 = 60_000;
const NOTE_EVERY_MS: u64 = 5000;
const MOST_NAPS: usize = 100;

/// All times are milliseconds, and moments are since the epoch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Naps {
    last: Reading,
    naps: Vec<Nap>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Reading {
    at: i64,
    awake: i64,
    asleep: i64,
}

/// `slept` lies somewhere between `from` and `to`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Nap {
    from: i64,
    to: i64,
    slept: i64,
}

impl Naps {
    /// False on a machine that has not slept since it booted.
    pub fn any_since_boot() -> bool {
        sys::time_asleep().as_millis() as i64 >= SHORTEST_NAP_MS
    }

    /// Whether there is anything new that is worth storing.
    pub fn update(&mut self) -> bool {
        let [awake, asleep] = [sys::time_awake(), sys::time_asleep()].map(|time| time.as_millis() as i64);
        let exact = sys::last_nap().map(|(from, to)| (from.as_millisecond(), to.as_millisecond()));
        let (earlier, at) = (self.last, jiff::Timestamp::now().as_millisecond());
        self.note(Reading { at, awake, asleep }, exact);
        at.abs_diff(earlier.at) >= NOTE_EVERY_MS
    }

    fn note(&mut self, now: Reading, last_nap: Option<(i64, i64)>) {
        let boot = Reading { at: now.at - now.awake - now.asleep, awake: 0, asleep: 0 };
        let earlier =
            Some(std::mem::replace(&mut self.last, now)).filter(|earlier| earlier.at >= boot.at).unwrap_or(boot);
        let mut vague = Nap { from: earlier.at, to: now.at, slept: now.asleep - earlier.asleep };
        let exact = last_nap.filter(|(from, to)| earlier.at <= *from && from < to).map(|(from, to)| Nap {
            from,
            to,
            slept: to - from,
        });
        if let Some(exact) = exact {
            (vague.to, vague.slept) = (exact.from, vague.slept - exact.slept);
        }
        self.naps.extend([vague].into_iter().chain(exact).filter(|nap| nap.slept >= SHORTEST_NAP_MS));
        self.naps.drain(..self.naps.len().saturating_sub(MOST_NAPS));
    }

    /// Only sleep that is certain counts, so that a dead job is never excused.
    pub fn asleep_since(&self, moment: i64) -> Duration {
        let certain = self.naps.iter().map(|nap| (nap.slept - moment.saturating_sub(nap.from).max(0)).max(0));
        Duration::from_millis(certain.sum::<i64>() as u64)
    }

    pub fn awake_between(&self, moment: i64, now: i64) -> Duration {
        Duration::from_millis(now.saturating_sub(moment).max(0) as u64).saturating_sub(self.asleep_since(moment))
    }

    pub fn woke_shortly_before(&self, moment: i64) -> bool {
        self.naps.last().is_some_and(|nap| moment >= nap.from && moment - (nap.from + nap.slept) < WAKING_MS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000;

    fn after_a_night(last_nap: Option<(i64, i64)>) -> Naps {
        let mut naps = Naps::default();
        naps.note(Reading { at: 22 * HOUR, awake: HOUR, asleep: 0 }, None);
        naps.note(Reading { at: 31 * HOUR, awake: 2 * HOUR, asleep: 8 * HOUR }, last_nap);
        naps
    }

    #[test]
    fn only_certain_sleep_counts() {
        let hours = |naps: &Naps, since| naps.asleep_since(since * HOUR).as_millis() as i64 / HOUR;
        assert_eq!([20, 23, 31].map(|since| hours(&after_a_night(None), since)), [8, 7, 0]);
        assert_eq!(hours(&after_a_night(Some((23 * HOUR, 31 * HOUR))), 23), 8);
    }

    #[test]
    fn waking_is_known_where_the_system_gives_its_time() {
        assert!(!after_a_night(None).woke_shortly_before(31 * HOUR));
        assert!(after_a_night(Some((23 * HOUR, 31 * HOUR))).woke_shortly_before(31 * HOUR + 5000));
    }
}
