//! These errors keep a workflow on a Hermes home from its result.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use model::finding::Failure;
use model::text::human;

use super::probing::Unprobeable;
use crate::context::GeneralMistake;
use crate::session::{StartError, Unanswered};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Home(#[from] hermes::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Unanswered(#[from] Unanswered),
    #[error(
        "Hermes's scheduler last ticked {} ago, so nothing would run; start its gateway first",
        human::duration(*.0)
    )]
    SchedulerStopped(Duration),
    #[error("Hermes has no provider `{0}`, and no job uses one")]
    NoSuchOrigin(String),
    #[error("Hermes has no provider `{0}`; `probe-runner hermes check` lists those that it has")]
    NoSuchTarget(String),
    #[error("{0}; --skip-probe moves the jobs untested")]
    UnprobeableTarget(Unprobeable),
    #[error("the jobs were moved, but the probe large-context was not: cannot change {}", config.display())]
    ProbeNotMoved { config: PathBuf, source: io::Error },
    #[error("the guard could not serve {provider}: {failure}")]
    Unguardable { provider: String, failure: Failure },
    #[error(
        "{0} already leads to the guard, which does not know its real address from Hermes; put that back first"
    )]
    GuardedByHand(String),
    #[error(
        "to the guard, {name} has another address or key than to Hermes, which calls {real_address}; make [providers.{name}] agree with Hermes, or remove it"
    )]
    OtherProviderOfName { name: String, real_address: String },
}
