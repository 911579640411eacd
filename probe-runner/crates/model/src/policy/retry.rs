//! The call policy says whether to try again, move to a fallback, or stop.

use std::time::Duration;

use super::tried::Tried;
use crate::limits::Limits;
use crate::reason::Reason;

/// A target that has hung this often is not asked again, since each hang costs a whole attempt's time.
const MOST_HANGS: usize = 2;

#[derive(Debug, PartialEq)]
pub enum Next {
    Retry(Duration),
    Fallback,
    Stop,
}

/// This is where a run stands after an attempt.
pub struct Situation<'a> {
    pub limits: &'a Limits,
    /// These are the run's attempts on the current target, oldest first.
    pub tried: &'a [Tried],
    pub time_left: Duration,
    pub has_fallback: bool,
}

/// This is the policy of probes and of `call`.
pub fn next(situation: &Situation) -> Next {
    situation.next()
}

impl Situation<'_> {
    fn next(&self) -> Next {
        let Some(last) = self.tried.last() else {
            return Next::Stop;
        };
        let is_settled = last.reason().succeeded() || last.reason() == Reason::Interrupted;
        if is_settled || last.seen.details.local_fault {
            return Next::Stop;
        }
        let asked_for = last.seen.finding.retry_after.unwrap_or_default();
        let wait = self.limits.backoff_after(self.tried.len()).max(asked_for);
        if self.is_worth_repeating(last) && self.has_time_to_repeat(last, wait) {
            Next::Retry(wait)
        } else if self.has_fallback {
            Next::Fallback
        } else {
            Next::Stop
        }
    }

    fn is_worth_repeating(&self, last: &Tried) -> bool {
        let hangs = self
            .tried
            .iter()
            .filter(|attempt| attempt.reason() == Reason::Deadline)
            .count();
        let has_retries_left = self.tried.len() <= self.limits.retries as usize;
        last.was_started() && last.reason().may_clear() && hangs < MOST_HANGS && has_retries_left
    }

    fn has_time_to_repeat(&self, last: &Tried, wait: Duration) -> bool {
        // With no limit of its own an attempt may use the whole run, so the last one is the measure of the next.
        let one_attempt = self.limits.attempt_timeout.unwrap_or(last.took);
        let kept_for_fallback = if self.has_fallback {
            one_attempt
        } else {
            Duration::ZERO
        };
        wait + one_attempt + kept_for_fallback <= self.time_left
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::Finding;
    use crate::reason::Reason::{
        Auth, Banned, Config, Cut, Deadline, Interrupted, Overloaded, Quota, RateLimit, Refused,
        TooLarge,
    };

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    struct Case {
        reasons: Vec<Reason>,
        retry_after: Option<Duration>,
        time_left: Duration,
        has_fallback: bool,
    }

    fn after(reasons: &[Reason]) -> Case {
        Case {
            reasons: reasons.to_vec(),
            retry_after: None,
            time_left: seconds(299),
            has_fallback: false,
        }
    }

    impl Case {
        fn left(self, time: u64) -> Self {
            Self {
                time_left: seconds(time),
                ..self
            }
        }

        fn asked_to_wait(self, time: u64) -> Self {
            Self {
                retry_after: Some(seconds(time)),
                ..self
            }
        }

        fn with_fallback(self) -> Self {
            Self {
                has_fallback: true,
                ..self
            }
        }

        fn next(&self) -> Next {
            let attempt = |reason: &Reason| {
                let finding = Finding {
                    retry_after: self.retry_after,
                    ..Finding::new(*reason, "")
                };
                Tried {
                    took: seconds(1),
                    index_in_record: Some(0),
                    ..Tried::unstarted(0, finding)
                }
            };
            let tried: Vec<_> = self.reasons.iter().map(attempt).collect();
            let limits = Limits {
                attempt_timeout: Some(seconds(90)),
                retries: 2,
                ..Limits::once(seconds(300))
            };
            Situation {
                limits: &limits,
                tried: &tried,
                time_left: self.time_left,
                has_fallback: self.has_fallback,
            }
            .next()
        }
    }

    #[test]
    fn retries_back_off_until_they_are_used_up() {
        assert_eq!(after(&[Overloaded]).next(), Next::Retry(seconds(3)));
        assert_eq!(
            after(&[Overloaded; 2]).left(290).next(),
            Next::Retry(seconds(15))
        );
        assert_eq!(after(&[Overloaded; 3]).left(270).next(), Next::Stop);
    }

    #[test]
    fn a_target_may_hang_only_twice() {
        assert_eq!(after(&[Deadline; 2]).left(117).next(), Next::Stop);
        assert_eq!(
            after(&[Deadline; 2]).left(117).with_fallback().next(),
            Next::Fallback
        );
    }

    #[test]
    fn a_stated_wait_lengthens_the_backoff_if_it_fits() {
        assert_eq!(
            after(&[RateLimit]).asked_to_wait(40).next(),
            Next::Retry(seconds(40))
        );
        assert_eq!(
            after(&[RateLimit]).asked_to_wait(1).next(),
            Next::Retry(seconds(3))
        );
        assert_eq!(after(&[RateLimit]).asked_to_wait(250).next(), Next::Stop);
    }

    #[test]
    fn a_retry_needs_time_for_itself_and_for_the_fallback() {
        assert_eq!(after(&[Cut]).left(92).next(), Next::Stop);
        assert_eq!(
            after(&[Cut]).left(150).with_fallback().next(),
            Next::Fallback
        );
    }

    #[test]
    fn an_interrupt_ends_the_run() {
        assert_eq!(after(&[Interrupted]).with_fallback().next(), Next::Stop);
    }

    #[test]
    fn what_cannot_clear_goes_to_the_fallback_at_once() {
        for reason in [Auth, Quota, Banned, TooLarge, Refused, Config] {
            assert_eq!(
                after(&[reason]).with_fallback().next(),
                Next::Fallback,
                "{reason}"
            );
        }
    }
}
