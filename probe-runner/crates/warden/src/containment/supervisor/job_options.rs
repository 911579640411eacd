//! The options of `timeout` decide where a job runs, whom its signals reach, and how long each grace is.

use std::ffi::OsString;
use std::time::Duration;

use model::expect::{Checker, Expect};
use nix::libc::{SIGALRM, SIGINT, SIGQUIT, SIGTERM};
use nix::unistd::{getpgrp, getpid};

use crate::containment::outcome::Outcome;
use crate::containment::protocol::{
    DEFAULT_KILL_AFTER, Intent, LeftoverPolicy, Reach, SignalOrder, Task,
};
use crate::containment::relay::{CallersPipes, Tap};
use crate::sys::{Exit, Launch, Placement};

/// A slow reader gets this long past the deadline to take output for which its pipe has no room.
const READER_GRACE: Duration = Duration::from_secs(1);

/// This is a command to run in the caller's place, with the options of `timeout`.
pub struct Job {
    /// This is a program and its arguments, and must not be empty.
    pub command: Vec<OsString>,
    /// These are added to the environment that we were started with.
    pub env: Vec<(String, String)>,
    pub timeout: Option<Duration>,
    /// This is sent when the time is up.
    pub signal: i32,
    /// This is `-k` as it was given: `None` means the default, and zero means never.
    pub kill_after: Option<Duration>,
    /// The job stays in the caller's process group, and only its leader is signalled.
    pub foreground: bool,
    pub leftovers: LeftoverPolicy,
    pub expect: Expect,
    /// The end of its output is kept, unless that goes to a terminal or is its product.
    pub keeps_tails: bool,
}

impl Job {
    pub(super) fn task(&self) -> Task {
        let mut task = Task {
            launch: Launch {
                env: self.env.clone(),
                ..Launch::new(self.command.clone(), self.placement())
            },
            stream_numbers: Vec::new(),
            timeout: self.timeout,
            signal: self.signal,
            kill_after: self.grace_after_deadline(),
            reach: self.reach(),
            leftovers: self.leftovers,
            sweep: None,
        };
        task.reach_into_container();
        task
    }

    fn placement(&self) -> Placement {
        // A shell gave the terminal to our group, so only a member of it can read there and hear Ctrl-C and Ctrl-Z.
        let leads_terminal_job = getpgrp() == getpid() && std::fs::File::open("/dev/tty").is_ok();
        if self.foreground || leads_terminal_job {
            Placement::Join(getpgrp().as_raw())
        } else {
            Placement::Group
        }
    }

    fn reach(&self) -> Reach {
        if self.foreground {
            return Reach::Leader;
        }
        match self.leftovers {
            LeftoverPolicy::Keep => Reach::Group,
            LeftoverPolicy::Kill | LeftoverPolicy::KeepDaemons => Reach::Everyone,
        }
    }

    /// Gives the time from the deadline's signal to KILL, or `None` if KILL never comes.
    fn grace_after_deadline(&self) -> Option<Duration> {
        match self.kill_after {
            None => Some(DEFAULT_KILL_AFTER),
            Some(Duration::ZERO) => None,
            Some(grace) => Some(grace),
        }
    }

    /// Says what a signal to us means for the job.
    pub(super) fn order_for(&self, signal: i32) -> SignalOrder {
        // As under GNU, this brings the deadline forward.
        if signal == SIGALRM {
            return SignalOrder {
                signal: self.signal,
                kill_after: self.grace_after_deadline(),
                intent: Intent::End,
            };
        }
        let intent = match signal {
            SIGINT | SIGQUIT | SIGTERM => Intent::AskToStop,
            _ => Intent::Inform,
        };
        SignalOrder {
            signal,
            // The caller may be giving the job time to drain, so only `-k` starts the timer for KILL.
            kill_after: self.kill_after.filter(|grace| !grace.is_zero()),
            intent,
        }
    }

    /// Says how long the reader may take over the last output, after the deadline or an interrupt.
    pub(super) fn reader_grace(&self, outcome: &Outcome) -> Duration {
        let grace = self.grace_after_deadline();
        // Under GNU, a job that outlives its signal could wait for the reader until it got KILL.
        let has_outlived_a_signal =
            outcome.last_signal.is_some() && matches!(outcome.exit, Some(Exit::Exited(_)));
        if has_outlived_a_signal {
            grace.unwrap_or(DEFAULT_KILL_AFTER)
        } else {
            grace.unwrap_or(READER_GRACE).min(READER_GRACE)
        }
    }

    pub(super) fn callers_pipes(&self) -> CallersPipes {
        match self.leftovers {
            LeftoverPolicy::Keep => CallersPipes::Inherited,
            LeftoverPolicy::Kill | LeftoverPolicy::KeepDaemons => CallersPipes::Relayed,
        }
    }

    pub(super) fn tap(&self) -> Tap {
        let checker = self
            .expect
            .reads_output()
            .then(|| Checker::new(self.expect.clone()));
        Tap::new(checker, self.keeps_tails)
    }
}

#[cfg(test)]
mod tests {
    use nix::libc::{SIGHUP, SIGUSR1};

    use super::*;

    fn job(kill_after: Option<Duration>) -> Job {
        Job {
            command: vec!["job".into()],
            env: Vec::new(),
            timeout: None,
            signal: SIGUSR1,
            kill_after,
            foreground: false,
            leftovers: LeftoverPolicy::KeepDaemons,
            expect: Expect::default(),
            keeps_tails: false,
        }
    }

    #[test]
    fn each_signal_to_us_has_its_meaning_for_the_job() {
        for (received, sent, intent) in [
            (SIGALRM, SIGUSR1, Intent::End),
            (SIGTERM, SIGTERM, Intent::AskToStop),
            (SIGINT, SIGINT, Intent::AskToStop),
            (SIGHUP, SIGHUP, Intent::Inform),
        ] {
            let order = job(None).order_for(received);
            assert_eq!(order.signal, sent, "{received}");
            assert_eq!(order.intent, intent, "{received}");
        }
    }

    #[test]
    fn only_the_deadline_or_a_given_grace_starts_the_timer_for_kill() {
        let never = Some(Duration::ZERO);
        let given = Some(Duration::from_secs(3));
        for (option, signal, kill_after) in [
            (None, SIGALRM, Some(DEFAULT_KILL_AFTER)),
            (None, SIGTERM, None),
            (given, SIGALRM, given),
            (given, SIGTERM, given),
            (never, SIGALRM, None),
            (never, SIGTERM, None),
        ] {
            let order = job(option).order_for(signal);
            assert_eq!(order.kill_after, kill_after, "{option:?}, {signal}");
        }
    }
}
