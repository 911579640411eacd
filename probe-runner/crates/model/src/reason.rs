//! The verdict table: a run's reason alone decides its class, its status and its exit code.

use std::collections::BTreeSet;
use std::sync::Mutex;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::cut;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected one of {}", expected.join(", "))]
pub struct UnknownName {
    expected: &'static [&'static str],
}

macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal),* $(,)? } $(or $other:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $type {
            $(#[serde(rename = $name)] $variant,)*
            $(#[serde(untagged)] #[schemars(skip)] $other(StoredName),)?
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* $(Self::$other(name) => name.0,)? }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = UnknownName;

            fn from_str(name: &str) -> Result<Self, UnknownName> {
                let known = Self::ALL.iter().copied().find(|value| value.name() == name);
                known.ok_or(UnknownName { expected: &[$($name),*] })
            }
        }
    };
}

named! {
    /// How a run ended, from best to worst.
    Status { Ok = "ok", Degraded = "degraded", Unknown = "unknown", Failing = "failing" }
}

named! {
    /// The family of causes that a reason belongs to.
    Class {
        Warning = "warning", Hang = "hang", Error = "error", RateLimit = "rate-limit",
        FalseHealth = "false-health", Zombie = "zombie", Setup = "setup", NotJudged = "not-judged",
    }
}

named! {
    /// Why a run ended as it did. Of several warnings, the first listed is the reason.
    Reason {
        Ok = "ok",
        Fallback = "fallback", Unverified = "unverified", Leaked = "leaked", Flaky = "flaky", Slow = "slow",
        Deadline = "deadline", Stuck = "stuck",
        ExitCode = "exit-code", Signal = "signal", Connect = "connect", Tls = "tls", Auth = "auth",
        Overloaded = "overloaded", ServerError = "server-error", HttpStatus = "http-status", TooLarge = "too-large",
        Refused = "refused", Cut = "cut", Protocol = "protocol", ContainerDown = "container-down",
        RateLimit = "rate-limit", Quota = "quota", Banned = "banned",
        Empty = "empty", Truncated = "truncated", Expectation = "expectation",
        Zombie = "zombie", Stale = "stale",
        Config = "config", DockerUnavailable = "docker-unavailable", SessionExpired = "session-expired",
        ProbeError = "probe-error",
        Interrupted = "interrupted", Lost = "lost", Slept = "slept", Offline = "offline", Overlap = "overlap",
        Blocked = "blocked",
    } or Unfamiliar
}

/// A name that a later version has stored. It is safe to print, and is kept once for the life of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct StoredName(&'static str);

impl StoredName {
    const LONGEST: usize = 64;

    fn new(text: &str) -> Self {
        static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let safe = |letter: char| {
            if letter.is_ascii_alphanumeric() || letter == '_' {
                letter
            } else {
                '-'
            }
        };
        let name: String = cut::first_chars(text, Self::LONGEST)
            .chars()
            .map(safe)
            .collect();
        let mut kept = KEPT.lock().expect("nothing panics under this lock");
        let name = kept
            .get(name.as_str())
            .copied()
            .unwrap_or_else(|| name.leak());
        kept.insert(name);
        Self(name)
    }
}

impl<'de> Deserialize<'de> for StoredName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Self::new(&name))
    }
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Degraded => 1,
            Self::Failing => 2,
            Self::Unknown => 3,
        }
    }
}

impl Reason {
    pub fn from_stored(name: &str) -> Self {
        let known = Self::ALL
            .iter()
            .copied()
            .find(|reason| reason.name() == name);
        known.unwrap_or_else(|| Self::Unfamiliar(StoredName::new(name)))
    }

    pub fn class(self) -> Option<Class> {
        use Reason::*;
        Some(match self {
            Ok => return None,
            Fallback | Unverified | Leaked | Flaky | Slow => Class::Warning,
            Deadline | Stuck => Class::Hang,
            ExitCode | Signal | Connect | Tls | Auth | Overloaded | ServerError | HttpStatus
            | TooLarge | Refused | Cut | Protocol | ContainerDown => Class::Error,
            RateLimit | Quota | Banned => Class::RateLimit,
            Empty | Truncated | Expectation => Class::FalseHealth,
            Zombie | Stale => Class::Zombie,
            Config | DockerUnavailable | SessionExpired | ProbeError => Class::Setup,
            Interrupted | Lost | Slept | Offline | Overlap | Blocked | Unfamiliar(_) => {
                Class::NotJudged
            }
        })
    }

    pub fn status(self) -> Status {
        match self.class() {
            None => Status::Ok,
            Some(Class::Warning) => Status::Degraded,
            Some(Class::Setup | Class::NotJudged) => Status::Unknown,
            Some(_) => Status::Failing,
        }
    }

    /// The work got done, with or without a warning.
    pub fn succeeded(self) -> bool {
        self.status() <= Status::Degraded
    }

    pub fn failed(self) -> bool {
        self.status() == Status::Failing
    }

    /// Good enough to let dependent work start.
    pub fn opens_gates(self) -> bool {
        matches!(self, Self::Ok | Self::Slow | Self::Leaked)
    }

    /// The run was turned away before it started, so it says nothing about its target.
    pub fn turned_away(self) -> bool {
        matches!(self, Self::Overlap | Self::Blocked)
    }

    /// A closed laptop lid produces this reason on a healthy target.
    pub fn sleep_explains(self) -> bool {
        matches!(
            self,
            Self::Deadline
                | Self::Stuck
                | Self::Slow
                | Self::Cut
                | Self::Connect
                | Self::ContainerDown
        )
    }

    /// A provider may fail this way for large requests alone.
    pub fn size_explains(self) -> bool {
        use Reason::*;
        matches!(
            self,
            Deadline | TooLarge | Cut | ServerError | Overloaded | Empty
        )
    }
}

impl Reason {
    /// The same request might work a little later.
    pub fn may_clear(self) -> bool {
        use Reason::*;
        !matches!(
            self,
            Auth | Quota | Banned | TooLarge | Refused | Config | SessionExpired | Blocked
        )
    }
}

impl Reason {
    /// The provider did no work for a request that ended so.
    pub fn costs_no_tokens(self) -> bool {
        use Reason::*;
        matches!(
            self,
            Connect | Tls | Offline | Auth | Quota | RateLimit | TooLarge | Config
        )
    }

    /// Only a person can mend this, so waiting for it is of no use.
    pub fn needs_a_person(self) -> bool {
        matches!(self, Reason::Auth | Reason::Config | Reason::SessionExpired)
    }
}
