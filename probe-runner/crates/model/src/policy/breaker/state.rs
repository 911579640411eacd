//! A breaker tells its callers what state it is in, and how that has changed.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::time::Millis;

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

#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub at: Millis,
    pub event: Change,
    pub detail: String,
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
