//! A failure that is not re-run is left to a person, who is told why.

use serde::{Deserialize, Serialize};

use crate::text::human;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum WhyLeft {
    #[error("it is no longer scheduled, and must be created again")]
    Unscheduled,
    #[error("its table says rerun = \"never\"")]
    Forbidden,
    #[error("it is paused, disabled or superseded")]
    TurnedOff,
    #[error("it may still be running, and only a restart of the gateway frees it")]
    StillRunning,
    #[error("its failure is over 24 hours old")]
    TooOld,
    #[error("a re-run would use up one of its runs")]
    RepeatLimited,
    #[error("running it again would not help")]
    WouldNotHelp,
    #[error("the fault is the job's own")]
    OwnFault,
    #[error("its script would run again")]
    HasScript,
    #[error("it had made {}", human::plural(*.0, "tool call"))]
    CalledTools(usize),
    #[error("a model had answered, so a tool may have run")]
    ModelAnswered,
    #[error("the log does not show how far it got")]
    UnknownReach,
    #[error("there is no failed run to repeat")]
    NoFailedRun,
    #[error("it has been re-run {0} times")]
    OutOfTries(usize),
    #[error("{0} tries to have Hermes start it came to nothing")]
    NeverStarted(usize),
    #[error("its provider cannot be probed ({0})")]
    Unprobeable(String),
}
