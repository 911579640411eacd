//! A reset closes the breakers whose cooldown is over, and can also cancel old failures.

use std::fmt;
use std::time::Duration;

use model::policy::breaker::Admission;
use model::text::human;
use model::time;
use store::Database;
use warden::clock;

use super::choice::{Choice, Error};
use crate::breakers::Circuit;
use crate::config::Config;
use crate::context::Context;

/// Only failures older than this are cancelled.
const OLD_FAILURE: Duration = time::DAY;

pub struct ResetRequest<'a> {
    pub choice: Choice<'a>,
    /// A breaker is closed even during its cooldown.
    pub is_forced: bool,
    /// This goes into the log.
    pub reason: Option<&'a str>,
    pub is_dry_run: bool,
    pub cancels_old_failures: bool,
}

pub struct Resets {
    pub outcomes: Vec<ResetOutcome>,
    /// This many old failures were cancelled, if that was asked for.
    pub cancelled: Option<usize>,
}

pub struct ResetOutcome {
    pub breaker: String,
    pub decision: Decision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    AlreadyClosed,
    CooldownOver,
    Forced { cooldown_left: Duration },
    StillCooling { cooldown_left: Duration },
}

pub fn reset(context: &Context, request: &ResetRequest) -> Result<Resets, Error> {
    let config = context.load_config()?;
    let store = context.store(&config);
    let database = store.read()?;
    let mut outcomes = Vec::new();
    for circuit in request.circuits(&config, &database)? {
        let admission = circuit.current(&database)?.admission(clock::now());
        let decision = request.decide(admission);
        if decision.resets() && !request.is_dry_run {
            circuit.reset(&database, &request.log_entry(decision))?;
        }
        outcomes.push(ResetOutcome {
            breaker: circuit.key.name,
            decision,
        });
    }
    Ok(Resets {
        outcomes,
        cancelled: request.cancel_old_failures(&database)?,
    })
}

impl ResetRequest<'_> {
    fn circuits(&self, config: &Config, database: &Database) -> Result<Vec<Circuit>, Error> {
        let circuits = self.choice.circuits(config, database);
        // A probe with no breaker may still have failures to cancel.
        if let Err(Error::NoSuchBreaker { name, .. }) = &circuits
            && self.cancels_old_failures
            && database.probes()?.contains(name)
        {
            return Ok(Vec::new());
        }
        circuits
    }

    fn decide(&self, admission: Admission) -> Decision {
        match admission {
            Admission::Closed => Decision::AlreadyClosed,
            Admission::Trial => Decision::CooldownOver,
            Admission::Wait(cooldown_left) if self.is_forced => Decision::Forced { cooldown_left },
            Admission::Wait(cooldown_left) => Decision::StillCooling { cooldown_left },
        }
    }

    fn log_entry(&self, decision: Decision) -> String {
        match self.reason {
            Some(reason) => format!("{reason} ({decision})"),
            None => decision.to_string(),
        }
    }

    fn cancel_old_failures(&self, database: &Database) -> Result<Option<usize>, store::Error> {
        if !self.cancels_old_failures {
            return Ok(None);
        }
        let cutoff = clock::now() - time::millis(OLD_FAILURE);
        let count = if self.is_dry_run {
            database.count_failures(self.choice.name, cutoff)?
        } else {
            database.cancel_failures(self.choice.name, cutoff)?
        };
        Ok(Some(count))
    }
}

impl Decision {
    pub fn resets(self) -> bool {
        matches!(self, Self::CooldownOver | Self::Forced { .. })
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::AlreadyClosed => formatter.write_str("it is closed"),
            Self::CooldownOver => formatter.write_str("its cooldown was over"),
            Self::Forced { cooldown_left } => {
                let left = human::duration(cooldown_left);
                write!(formatter, "forced, with {left} of cooldown left")
            }
            Self::StillCooling { cooldown_left } => {
                let left = human::duration(cooldown_left);
                write!(
                    formatter,
                    "{left} of its cooldown is left; --force clears it"
                )
            }
        }
    }
}
