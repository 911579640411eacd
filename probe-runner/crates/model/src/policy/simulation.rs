//! Weeks of outages, flapping, clock jumps and crashes against the breaker and the alerts.

use std::time::Duration;

use fastrand::Rng;

use super::alerts::{self, Notice, Outage};
use super::breaker::{Admission, Breaker, Effect, Rules, Sample};
use crate::reason::Reason;
use crate::time::{self, Millis};

const TICK: Millis = 5 * 60_000;
const COOLDOWN_TICKS: usize = 6;

struct World {
    rng: Rng,
    now: Millis,
    samples: Vec<Sample>,
    /// As JSON, since every caller is a new process.
    breaker: String,
    outage: Option<Outage>,
    results: Vec<(Reason, Millis)>,
    notices: Vec<Notice>,
    last_failure: Option<Millis>,
}

impl World {
    fn refresh(&mut self) -> Breaker {
        let rules = Rules {
            rate: Some((0.3, 10)),
            window: time::DAY,
            consecutive: Some(5),
            cooldown: Duration::from_secs(1800),
        };
        let mut breaker: Breaker = serde_json::from_str(&self.breaker).unwrap();
        let from = (breaker.window_after as usize).max(self.samples.len().saturating_sub(400));
        breaker.advance(&rules, &self.samples[from..]);
        self.breaker = serde_json::to_string(&breaker).unwrap();
        breaker
    }

    /// A burst of callers, one after another as the job's lock makes them.
    fn tick(&mut self, healthy: bool) {
        self.now += TICK;
        for _ in 0..self.rng.usize(1..4) {
            let reason = match self.refresh().admission(self.now) {
                Admission::Wait(_) => Reason::Blocked,
                admission => {
                    let tried_just_now = self
                        .last_failure
                        .is_some_and(|at| (at..at + 30 * 60_000).contains(&self.now));
                    assert!(
                        !(admission == Admission::Trial && tried_just_now),
                        "a second trial in one cooldown"
                    );
                    if self.rng.u8(..20) == 0 {
                        Reason::Lost
                    } else if healthy {
                        Reason::Ok
                    } else {
                        Reason::Deadline
                    }
                }
            };
            self.last_failure = if reason.failed() {
                Some(self.now)
            } else {
                self.last_failure
            };
            self.samples.push(Sample {
                position: self.samples.len() as i64 + 1,
                started: self.now,
                at: self.now,
                reason,
                effect: Effect::of(reason),
            });
            self.results.push((reason, self.now));
            // A killed run decides nothing; the next caller finds its record.
            if reason != Reason::Lost {
                self.refresh();
                self.notify();
            }
        }
    }

    fn notify(&mut self) {
        let latest: Vec<_> = self.results.iter().rev().take(2).copied().collect();
        let rules = alerts::Rules {
            after: 2,
            remind: 6 * time::HOUR,
        };
        let Some((outage, notice)) = alerts::due(rules, self.outage, &latest, self.now) else {
            return;
        };
        self.outage = Some(outage);
        if let Some(notice) = notice.filter(|_| self.rng.u8(..5) > 0) {
            self.outage = alerts::delivered(outage, notice, self.now);
            self.notices.push(notice);
        }
    }

    fn recover(&mut self) {
        (0..COOLDOWN_TICKS * 2 + 12).for_each(|_| self.tick(true));
        assert_eq!(
            self.refresh().admission(self.now),
            Admission::Closed,
            "stuck open"
        );
        assert_eq!(self.outage, None, "no recovery was delivered");
    }
}

#[test]
fn breakers_recover_and_each_outage_is_told_once() {
    for seed in 0..4 {
        let breaker = serde_json::to_string(&Breaker::default()).unwrap();
        let rng = Rng::with_seed(seed);
        let mut world = World {
            rng,
            now: 0,
            samples: vec![],
            breaker,
            outage: None,
            results: vec![],
            notices: vec![],
            last_failure: None,
        };
        let mut ticks = 0;
        while ticks < 3 * 7 * 288 {
            let (flapping, length) = (world.rng.u8(..3) == 0, world.rng.usize(12..150));
            for _ in 0..length {
                if world.rng.u8(..60) == 0 {
                    world.now += world.rng.i64(-3 * 86_400_000..3 * 86_400_000);
                }
                let healthy = flapping && world.rng.bool();
                world.tick(healthy);
            }
            world.recover();
            let mut notices = std::mem::take(&mut world.notices);
            notices.retain(|notice| *notice != Notice::Reminder);
            assert!(
                notices.windows(2).all(|pair| pair != [Notice::Alert; 2]),
                "seed {seed}: {notices:?}"
            );
            assert!(
                flapping || notices == [Notice::Alert, Notice::Recovery],
                "seed {seed}: {notices:?}"
            );
            ticks += length + COOLDOWN_TICKS * 2 + 12;
        }
    }
}
