//! Each result may open a breaker, keep it open or close it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::rules::Rules;
use super::sample::{Effect, Sample};
use super::stalls::Stalls;
use super::state::{Admission, Change, Transition};
use super::window::Window;
use crate::text::human;
use crate::time::{self, Millis};

/// A request that seems to have been on its way for longer than this shows only that the clock was set back.
const LONGEST_IN_FLIGHT: Duration = time::HOUR;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Breaker {
    pub open: Option<Open>,
    /// It last opened or closed at this time.
    pub since: Option<Millis>,
    /// Results up to this position are from before it last closed, and no longer count.
    pub window_after: i64,
    /// Results up to this position have been folded in.
    pub seen: i64,
    /// This many results in a row have failed.
    streak: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stalls: Option<Stalls>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Open {
    pub from: Millis,
    pub until: Millis,
    pub cause: String,
}

/// A result calls for this pause.
struct Pause {
    length: Duration,
    cause: String,
}

impl Breaker {
    /// `samples` are those after `window_after`, in order. Ones already seen only fill the window.
    pub fn advance(&mut self, rules: &Rules, samples: &[Sample]) -> Vec<Transition> {
        let mut transitions = Vec::new();
        let mut window = Window::new(rules.window);
        for sample in samples {
            let is_new = sample.position > self.seen;
            self.seen = self.seen.max(sample.position);
            if !self.counts(sample) || self.sets_aside_as_small(sample, rules) {
                continue;
            }
            window.push(sample);
            if !is_new {
                continue;
            }
            if sample.effect == Effect::Success && self.open.is_some() {
                transitions.push(self.recover(sample.at));
                window = Window::new(rules.window);
                continue;
            }
            self.update_streak(sample);
            if let Some(pause) = self.pause_after(sample, rules, &window) {
                let transition = self.open_for(pause, sample.at);
                transitions.extend(transition);
            }
        }
        transitions
    }

    /// Closes it and restarts the window, so that old failures cannot trip it again.
    pub fn close(&mut self, at: Millis) {
        *self = Self {
            open: None,
            since: Some(at),
            window_after: self.seen,
            seen: self.seen,
            streak: 0,
            stalls: None,
        };
    }

    pub fn admission(&self, now: Millis) -> Admission {
        let Some(open) = &self.open else {
            return Admission::Closed;
        };
        // A clock that was set back ends the wait too, which must not last for the length of the jump.
        if (open.from..open.until).contains(&now) {
            Admission::Wait(time::between(now, open.until))
        } else {
            Admission::Trial
        }
    }

    /// Works like `admission`, but lets a request pass that is much smaller than those that stalled.
    pub fn admission_for(&self, prompt_chars: u64, now: Millis) -> Admission {
        if self.is_too_small(Some(prompt_chars), now) {
            return Admission::Closed;
        }
        self.admission(now)
    }

    pub fn last_failure_was_a_stall(&self) -> bool {
        self.stalls.is_some()
    }

    /// It is closed, and nothing has failed since the last success that counted.
    pub fn is_clear(&self) -> bool {
        self.open.is_none() && self.streak == 0
    }

    fn is_too_small(&self, prompt_chars: Option<u64>, now: Millis) -> bool {
        match (self.stalls, prompt_chars) {
            (Some(stalls), Some(chars)) => stalls.are_much_larger_than(chars, now),
            _ => false,
        }
    }

    fn counts(&self, sample: &Sample) -> bool {
        match sample.effect {
            Effect::Neutral => false,
            // A request that was already on its way when the breaker opened proves no recovery.
            Effect::Success => !self.opened_during(sample),
            Effect::Failure | Effect::Pause(_) => true,
        }
    }

    /// While large requests stall, much smaller ones have a streak of their own. It counts once it is long enough to open
    /// the breaker by itself.
    fn sets_aside_as_small(&mut self, sample: &Sample, rules: &Rules) -> bool {
        let is_small = self.is_too_small(sample.prompt_chars, sample.at);
        let Some(stalls) = self.stalls.as_mut().filter(|_| is_small) else {
            return false;
        };
        match sample.effect {
            Effect::Success => stalls.small_failures = 0,
            Effect::Failure if rules.is_too_long_a_streak(stalls.small_failures + 1) => {
                self.streak += stalls.small_failures;
                return false;
            }
            Effect::Failure => stalls.small_failures += 1,
            Effect::Pause(_) | Effect::Neutral => return false,
        }
        true
    }

    fn opened_during(&self, sample: &Sample) -> bool {
        let Some(open) = &self.open else {
            return false;
        };
        let just_before = open.from - time::millis(LONGEST_IN_FLIGHT)..open.from;
        just_before.contains(&sample.started) && sample.started < sample.at
    }

    fn update_streak(&mut self, sample: &Sample) {
        if sample.effect == Effect::Success {
            self.streak = 0;
            self.stalls = None;
        } else {
            self.streak += 1;
            self.stalls = Stalls::after(self.stalls, sample);
        }
    }

    fn recover(&mut self, at: Millis) -> Transition {
        self.close(at);
        Transition {
            at,
            event: Change::Recovered,
            detail: "a run succeeded".to_owned(),
        }
    }

    /// Even a success can call for a pause, by bringing the window up to enough runs.
    fn pause_after(&self, sample: &Sample, rules: &Rules, window: &Window) -> Option<Pause> {
        let reason = sample.reason;
        if let Effect::Pause(length) = sample.effect {
            let cause = format!("the provider said {reason}");
            return Some(Pause { length, cause });
        }
        let failures = window.failures();
        let runs = window.runs();
        let cause = if self.open.is_some() {
            format!("still failing ({reason})")
        } else if rules.is_too_long_a_streak(self.streak) {
            let streak = human::plural(self.streak as usize, "failure");
            format!("{streak} in a row ({reason})")
        } else if rules.is_too_high_a_rate(failures, runs) {
            let period = human::duration(rules.window);
            format!("{failures} of {runs} runs in {period} failed")
        } else {
            return None;
        };
        Some(Pause {
            length: rules.cooldown,
            cause,
        })
    }

    /// There is no transition if callers were already waiting.
    fn open_for(&mut self, pause: Pause, at: Millis) -> Option<Transition> {
        let (change, length) = match self.admission(at) {
            Admission::Closed => (Some(Change::Opened), pause.length),
            Admission::Trial => (Some(Change::Reopened), pause.length),
            // A failure during a long pause, as from a probe, does not cut that pause short.
            Admission::Wait(left) => (None, pause.length.max(left)),
        };
        if self.open.is_none() || self.since.is_none() {
            self.since = Some(at);
        }
        self.open = Some(Open {
            from: at,
            until: at + time::millis(length),
            cause: pause.cause.clone(),
        });
        change.map(|event| Transition {
            at,
            event,
            detail: pause.cause,
        })
    }
}
