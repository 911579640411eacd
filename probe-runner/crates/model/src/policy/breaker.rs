//! One circuit breaker, for jobs and providers alike: a fold over results, in the order in which they were stored.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;
use crate::text::human;
use crate::time::{self, Millis};

const PROVIDER_FAILURES: u32 = 3;
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Rules {
    /// Opens when more than this share of at least this many results in the window failed.
    pub rate: Option<(f64, usize)>,
    pub window: Duration,
    pub consecutive: Option<u32>,
    pub cooldown: Duration,
}

impl Rules {
    pub fn for_provider(cooldown: Duration) -> Self {
        Self {
            rate: None,
            window: time::DAY,
            consecutive: Some(PROVIDER_FAILURES),
            cooldown,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Success,
    Failure,
    /// The provider asked for this long a pause.
    Pause(Duration),
    /// Counts on neither side.
    Neutral,
}

impl Effect {
    pub fn of(reason: Reason) -> Self {
        if reason.succeeded() {
            Self::Success
        } else if reason.failed() {
            Self::Failure
        } else {
            Self::Neutral
        }
    }

    /// A job that fails with one of `ignored_exits` counts on neither side.
    pub fn of_job(reason: Reason, exit_code: Option<i32>, ignored_exits: &[i32]) -> Self {
        let is_ignored = exit_code.is_some_and(|code| ignored_exits.contains(&code));
        if reason == Reason::ExitCode && is_ignored {
            Self::Neutral
        } else {
            Self::of(reason)
        }
    }

    pub fn of_request(reason: Reason, retry_after: Option<Duration>) -> Self {
        match (reason, retry_after) {
            (Reason::TooLarge | Reason::Refused, _) => Self::Neutral,
            (Reason::RateLimit | Reason::Quota, wait) => {
                Self::Pause(wait.unwrap_or(RATE_LIMIT_PAUSE))
            }
            _ => Self::of(reason),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Its place in the store, which no clock change can reorder.
    pub position: i64,
    pub started: Millis,
    /// When it ended.
    pub at: Millis,
    pub reason: Reason,
    pub effect: Effect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Breaker {
    pub open: Option<Open>,
    /// When it last opened or closed.
    pub since: Option<Millis>,
    /// Results up to this position are from before it last closed, and no longer count.
    pub window_after: i64,
    /// Results up to this position have been folded in.
    pub seen: i64,
    streak: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Open {
    pub from: Millis,
    pub until: Millis,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub at: Millis,
    pub event: Change,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Admission {
    Closed,
    /// The cooldown is over: one caller may try.
    Trial,
    Wait(Duration),
}

impl Admission {
    pub fn state(self) -> State {
        match self {
            Self::Closed => State::Closed,
            Self::Trial => State::HalfOpen,
            Self::Wait(_) => State::Open,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Closed,
    Open,
    HalfOpen,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half-open",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A breaker changes in one of these ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Opened,
    /// It failed again after its cooldown.
    Reopened,
    Recovered,
    /// A person closed it.
    Reset,
}

impl Change {
    /// This word is stored and shown.
    pub fn name(self) -> &'static str {
        match self {
            Self::Opened => "opened",
            Self::Reopened => "reopened",
            Self::Recovered => "recovered",
            Self::Reset => "reset",
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Breaker {
    /// `samples` are those after `window_after`, in order. Ones already seen only fill the window.
    pub fn advance(&mut self, rules: &Rules, samples: &[Sample]) -> Vec<Transition> {
        let (mut transitions, mut window, mut failures) =
            (Vec::new(), VecDeque::<&Sample>::new(), 0);
        for sample in samples {
            let is_new = sample.position > self.seen;
            self.seen = self.seen.max(sample.position);
            // A request that was already on its way when the breaker opened proves no recovery.
            let sent_just_before = |open: &Open| {
                (open.from - time::millis(time::HOUR)..open.from).contains(&sample.started)
                    && sample.started < sample.at
            };
            if sample.effect == Effect::Neutral
                || (sample.effect == Effect::Success
                    && self.open.as_ref().is_some_and(sent_just_before))
            {
                continue;
            }
            window.push_back(sample);
            failures += usize::from(sample.effect != Effect::Success);
            while let Some(old) = window
                .pop_front_if(|old| old.at.abs_diff(sample.at) > time::millis(rules.window) as u64)
            {
                failures -= usize::from(old.effect != Effect::Success);
            }
            if !is_new {
                continue;
            }
            self.streak = if sample.effect == Effect::Success {
                0
            } else {
                self.streak + 1
            };
            let (runs, reason) = (window.len(), sample.reason);
            let (pause, cause) = match sample.effect {
                Effect::Success if self.open.is_some() => {
                    transitions.push(Transition {
                        at: sample.at,
                        event: Change::Recovered,
                        detail: "a run succeeded".into(),
                    });
                    self.close(sample.at);
                    (window, failures) = (VecDeque::new(), 0);
                    continue;
                }
                Effect::Pause(pause) => (pause, format!("the provider said {reason}")),
                Effect::Failure if self.open.is_some() => {
                    (rules.cooldown, format!("still failing ({reason})"))
                }
                _ if rules.consecutive.is_some_and(|most| self.streak >= most) => (
                    rules.cooldown,
                    format!(
                        "{} in a row ({reason})",
                        human::plural(self.streak as usize, "failure")
                    ),
                ),
                _ if rules.rate.is_some_and(|(share, fewest)| {
                    runs >= fewest && failures as f64 / runs as f64 > share
                }) =>
                {
                    (
                        rules.cooldown,
                        format!(
                            "{failures} of {runs} runs in {} failed",
                            human::duration(rules.window)
                        ),
                    )
                }
                _ => continue,
            };
            // A failure during a long pause, as from a probe, does not cut that pause short.
            let left = if let Admission::Wait(left) = self.admission(sample.at) {
                Some(left)
            } else {
                None
            };
            if left.is_none() {
                let event = if self.open.is_some() {
                    Change::Reopened
                } else {
                    Change::Opened
                };
                transitions.push(Transition {
                    at: sample.at,
                    event,
                    detail: cause.clone(),
                });
            }
            self.since = self
                .since
                .filter(|_| self.open.is_some())
                .or(Some(sample.at));
            self.open = Some(Open {
                from: sample.at,
                until: sample.at + time::millis(pause.max(left.unwrap_or_default())),
                cause,
            });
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
        };
    }

    pub fn admission(&self, now: Millis) -> Admission {
        match &self.open {
            None => Admission::Closed,
            Some(open) if (open.from..open.until).contains(&now) => {
                Admission::Wait(time::between(now, open.until))
            }
            // Also when the clock was set back, which must not hold it open for the length of the jump.
            Some(_) => Admission::Trial,
        }
    }
}

pub fn provider_breaker(provider: &str, model: &str) -> String {
    format!("{provider}/{model}")
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Millis = 60_000;

    fn job_rules() -> Rules {
        Rules {
            rate: Some((0.3, 10)),
            window: time::DAY,
            consecutive: None,
            cooldown: Duration::from_secs(1800),
        }
    }

    /// One result a minute: `.` passes, `x` fails, `?` is a set-up error.
    fn after(rules: &Rules, results: &str) -> (Breaker, Vec<&'static str>) {
        let sample = |(position, result): (i64, char)| {
            let reason = match result {
                '.' => Reason::Ok,
                'x' => Reason::ExitCode,
                _ => Reason::Config,
            };
            Sample {
                position,
                started: position * MINUTE,
                at: position * MINUTE,
                reason,
                effect: Effect::of(reason),
            }
        };
        let mut breaker = Breaker::default();
        let transitions = breaker.advance(
            rules,
            &(1..).zip(results.chars()).map(sample).collect::<Vec<_>>(),
        );
        (
            breaker,
            transitions
                .iter()
                .map(|transition| transition.event.name())
                .collect(),
        )
    }

    #[test]
    fn it_opens_above_the_threshold_of_enough_runs() {
        for (results, opens) in [
            ("xxxxxxxxx", false),
            (".......xxx", false),
            ("......xxxx", true),
            ("xxxx......", true),
            ("xxxx?????????", false),
        ] {
            assert_eq!(
                after(&job_rules(), results).0.open.is_some(),
                opens,
                "{results}"
            );
        }
    }

    #[test]
    fn recovery_restarts_the_window() {
        assert_eq!(
            after(&job_rules(), "xxxxxxxxxx.xx").1,
            ["opened", "recovered"]
        );
    }

    #[test]
    fn a_success_that_was_sent_before_a_rate_limit_does_not_lift_it() {
        let sample = |position, started, at, reason| Sample {
            position,
            started,
            at,
            reason,
            effect: Effect::of_request(reason, None),
        };
        let (mut breaker, rules) = (Breaker::default(), Rules::for_provider(Duration::ZERO));
        breaker.advance(
            &rules,
            &[
                sample(1, 500, 510, Reason::RateLimit),
                sample(2, 0, 3000, Reason::Ok),
            ],
        );
        assert!(breaker.open.is_some());
        breaker.advance(&rules, &[sample(3, 4000, 5000, Reason::Ok)]);
        assert!(breaker.open.is_none());
    }

    #[test]
    fn the_cooldown_ends_even_if_the_clock_goes_back() {
        let (breaker, _) = after(
            &Rules {
                consecutive: Some(2),
                ..job_rules()
            },
            "x?x",
        );
        assert_eq!(
            breaker.admission(13 * MINUTE),
            Admission::Wait(Duration::from_secs(1200))
        );
        assert_eq!(breaker.admission(33 * MINUTE), Admission::Trial);
        assert_eq!(breaker.admission(-9000 * MINUTE), Admission::Trial);
    }
}
