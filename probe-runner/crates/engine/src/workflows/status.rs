//! `status` reads the last result of each probe and job, says what they come to, and tells what is due.

use model::reason::Status;

use super::catch_up::catch_up;
use crate::context::Context;
use crate::overview::{self, Overview, ProbeState};
use crate::session::StartError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Overview(#[from] overview::Error),
    #[error(transparent)]
    Start(#[from] StartError),
}

pub struct StatusReport {
    pub overview: Overview,
    /// This is the worst of all that counts.
    pub verdict: Status,
}

/// Reads the probes and jobs in `only`, or all of them if it is empty.
pub fn read(context: &Context, only: &[String]) -> Result<StatusReport, Error> {
    let config = context.load_what_is_right();
    let mut overview = Overview::read(&config, &context.store(&config), only)?;
    overview.channel_troubles = catch_up(context, &config)?;
    let counted = overview.probes.iter().filter(|probe| probe.counts);
    let worst = counted.filter_map(ProbeState::status).max();
    let mut verdict = worst.unwrap_or(Status::Ok);
    if config.is_unreadable || !overview.channel_troubles.is_empty() {
        // Something could be overdue, or fail, and nobody would know.
        verdict = verdict.max(Status::Unknown);
    }
    Ok(StatusReport { overview, verdict })
}
