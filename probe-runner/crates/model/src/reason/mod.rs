//! A run's reason alone decides its class, its status and its exit code.

mod named;

use self::named::named;
pub use self::named::{StoredName, UnknownName};

named! {
    /// How a run ended, from best to worst.
    Status {
        Ok = "ok",
        Degraded = "degraded",
        Unknown = "unknown",
        Failing = "failing",
    }
}

named! {
    /// The family of causes that a reason belongs to.
    Class {
        Warning = "warning",
        Hang = "hang",
        Error = "error",
        RateLimit = "rate-limit",
        FalseHealth = "false-health",
        Zombie = "zombie",
        Setup = "setup",
        NotJudged = "not-judged",
    }
}

named! {
    /// Why a run ended as it did. Of several warnings, the first listed is the reason.
    Reason {
        Ok = "ok",

        Fallback = "fallback",
        Unverified = "unverified",
        Leaked = "leaked",
        Flaky = "flaky",
        Slow = "slow",

        Deadline = "deadline",
        Stuck = "stuck",

        ExitCode = "exit-code",
        Signal = "signal",
        Connect = "connect",
        Tls = "tls",
        Auth = "auth",
        Overloaded = "overloaded",
        ServerError = "server-error",
        HttpStatus = "http-status",
        TooLarge = "too-large",
        Refused = "refused",
        Cut = "cut",
        Protocol = "protocol",
        ContainerDown = "container-down",

        RateLimit = "rate-limit",
        Quota = "quota",
        Banned = "banned",

        Empty = "empty",
        Truncated = "truncated",
        Expectation = "expectation",

        Zombie = "zombie",
        Stale = "stale",

        Config = "config",
        DockerUnavailable = "docker-unavailable",
        SessionExpired = "session-expired",
        ProbeError = "probe-error",

        Interrupted = "interrupted",
        Lost = "lost",
        Slept = "slept",
        Offline = "offline",
        Overlap = "overlap",
        Blocked = "blocked",
    } or Unfamiliar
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

impl Class {
    fn status(self) -> Status {
        match self {
            Self::Warning => Status::Degraded,
            Self::Hang | Self::Error | Self::RateLimit | Self::FalseHealth | Self::Zombie => {
                Status::Failing
            }
            Self::Setup | Self::NotJudged => Status::Unknown,
        }
    }
}

impl Reason {
    pub fn from_stored(name: &str) -> Self {
        name.parse()
            .unwrap_or_else(|_| Self::Unfamiliar(StoredName::new(name)))
    }

    /// Only `ok` has no class.
    pub fn class(self) -> Option<Class> {
        let class = match self {
            Self::Ok => return None,
            Self::Fallback | Self::Unverified | Self::Leaked | Self::Flaky | Self::Slow => {
                Class::Warning
            }
            Self::Deadline | Self::Stuck => Class::Hang,
            Self::ExitCode
            | Self::Signal
            | Self::Connect
            | Self::Tls
            | Self::Auth
            | Self::Overloaded
            | Self::ServerError
            | Self::HttpStatus
            | Self::TooLarge
            | Self::Refused
            | Self::Cut
            | Self::Protocol
            | Self::ContainerDown => Class::Error,
            Self::RateLimit | Self::Quota | Self::Banned => Class::RateLimit,
            Self::Empty | Self::Truncated | Self::Expectation => Class::FalseHealth,
            Self::Zombie | Self::Stale => Class::Zombie,
            Self::Config | Self::DockerUnavailable | Self::SessionExpired | Self::ProbeError => {
                Class::Setup
            }
            Self::Interrupted
            | Self::Lost
            | Self::Slept
            | Self::Offline
            | Self::Overlap
            | Self::Blocked
            | Self::Unfamiliar(_) => Class::NotJudged,
        };
        Some(class)
    }

    pub fn status(self) -> Status {
        self.class().map_or(Status::Ok, Class::status)
    }

    /// The work got done, with or without a warning.
    pub fn succeeded(self) -> bool {
        self.status() <= Status::Degraded
    }

    pub fn failed(self) -> bool {
        self.status() == Status::Failing
    }

    /// The result is good enough to let dependent work start.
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
        matches!(
            self,
            Self::Deadline
                | Self::TooLarge
                | Self::Cut
                | Self::ServerError
                | Self::Overloaded
                | Self::Empty
        )
    }

    /// The same request might work a little later.
    pub fn may_clear(self) -> bool {
        !matches!(
            self,
            Self::Auth
                | Self::Quota
                | Self::Banned
                | Self::TooLarge
                | Self::Refused
                | Self::Config
                | Self::SessionExpired
                | Self::Blocked
        )
    }

    /// The provider did no work for a request that ended so.
    pub fn costs_no_tokens(self) -> bool {
        matches!(
            self,
            Self::Connect
                | Self::Tls
                | Self::Offline
                | Self::Auth
                | Self::Quota
                | Self::RateLimit
                | Self::TooLarge
                | Self::Config
        )
    }

    /// Only a person can mend this, so waiting for it is of no use.
    pub fn needs_a_person(self) -> bool {
        matches!(self, Self::Auth | Self::Config | Self::SessionExpired)
    }
}

#[cfg(test)]
mod tests;
