//! The breaker lives through weeks of outages, flapping, clock jumps and crashes.

use std::time::Duration;

use fastrand::Rng;

use super::breaker::{Admission, Breaker, Effect, RateRule, Rules, Sample};
use crate::reason::Reason;
use crate::time::{self, Millis};

const TICK: Duration = Duration::from_mins(5);
const TICKS_IN_A_WEEK: usize = 7 * 288;
/// This allows for two cooldowns.
const TICKS_TO_RECOVER: usize = 24;
const LONGEST_JUMP: Duration = Duration::from_hours(3 * 24);
/// No more are read back, which keeps the test fast.
const MOST_SAMPLES: usize = 400;

const BREAKER_RULES: Rules = Rules {
    rate: Some(RateRule {
        highest_share: 0.3,
        fewest_runs: 10,
    }),
    window: time::DAY,
    consecutive: Some(5),
    cooldown: Duration::from_mins(30),
};

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Up,
    Down,
    Flapping,
}

struct World {
    rng: Rng,
    now: Millis,
    ticks: usize,
    samples: Vec<Sample>,
    /// It is kept as JSON, since every caller is a new process.
    stored_breaker: String,

    last_failure: Option<Millis>,
}

impl World {
    fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            now: 0,
            ticks: 0,
            samples: Vec::new(),
            stored_breaker: serde_json::to_string(&Breaker::default()).unwrap(),

            last_failure: None,
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn suffer(&mut self, health: Health) {
        for _ in 0..self.rng.usize(12..150) {
            if self.one_in(60) {
                let longest = time::millis(LONGEST_JUMP);
                self.now += self.rng.i64(-longest..longest);
            }
            self.tick(health);
        }
    }

    fn recover(&mut self) {
        for _ in 0..TICKS_TO_RECOVER {
            self.tick(Health::Up);
        }
        assert_eq!(
            self.refresh().admission(self.now),
            Admission::Closed,
            "stuck open"
        );
    }

    /// A burst of callers comes, one after another as the job's lock makes them.
    fn tick(&mut self, health: Health) {
        self.now += time::millis(TICK);
        self.ticks += 1;
        let works = health == Health::Up || (health == Health::Flapping && self.rng.bool());
        let ending = if works { Reason::Ok } else { Reason::Deadline };
        for _ in 0..self.rng.usize(1..4) {
            let reason = self.call(ending);
            self.store(reason);
            // A killed run decides nothing; the next caller finds its record.
            if reason != Reason::Lost {
                self.refresh();
            }
        }
    }

    /// The job has this `ending` if it is admitted, and is not killed.
    fn call(&mut self, ending: Reason) -> Reason {
        match self.refresh().admission(self.now) {
            Admission::Wait(_) => return Reason::Blocked,
            Admission::Trial => assert!(
                !self.has_failed_within_cooldown(),
                "a second trial in one cooldown"
            ),
            Admission::Closed => {}
        }
        if self.one_in(20) {
            Reason::Lost
        } else {
            ending
        }
    }

    fn has_failed_within_cooldown(&self) -> bool {
        let cooldown = time::millis(BREAKER_RULES.cooldown);
        self.last_failure
            .is_some_and(|at| (at..at + cooldown).contains(&self.now))
    }

    fn store(&mut self, reason: Reason) {
        if reason.failed() {
            self.last_failure = Some(self.now);
        }
        self.samples.push(Sample {
            prompt_chars: None,
            position: self.samples.last().map_or(1, |last| last.position + 1),
            started: self.now,
            at: self.now,
            reason,
            effect: Effect::of(reason),
        });
    }

    fn refresh(&mut self) -> Breaker {
        let mut breaker: Breaker = serde_json::from_str(&self.stored_breaker).unwrap();
        let window_start = usize::try_from(breaker.window_after).unwrap();
        let first = window_start.max(self.samples.len().saturating_sub(MOST_SAMPLES));
        breaker.advance(&BREAKER_RULES, &self.samples[first..]);
        self.stored_breaker = serde_json::to_string(&breaker).unwrap();
        breaker
    }
}

#[test]
fn breakers_always_recover() {
    for seed in 0..4 {
        let mut world = World::new(seed);
        while world.ticks < 3 * TICKS_IN_A_WEEK {
            let health = if world.one_in(3) {
                Health::Flapping
            } else {
                Health::Down
            };
            world.suffer(health);
            world.recover();
        }
    }
}
