//! `status` reads the last result of each probe and job, and says what they come to.

use model::reason::Status;

use crate::context::Context;
use crate::overview::{self, Overview, ProbeState};

pub struct StatusReport {
    pub overview: Overview,
    /// This is the worst of all that counts.
    pub verdict: Status,
}

/// Reads the probes and jobs in `only`, or all of them if it is empty.
pub fn read(context: &Context, only: &[String]) -> Result<StatusReport, overview::Error> {
    let config = context.load_what_is_right();
    let overview = Overview::read(&config, &context.store(&config), only)?;
    let counted = overview.probes.iter().filter(|probe| probe.counts);
    let worst = counted.filter_map(ProbeState::status).max();
    let mut verdict = worst.unwrap_or(Status::Ok);
    if config.is_unreadable {
        // With no configuration to go by, an overdue probe would go unnoticed.
        verdict = verdict.max(Status::Unknown);
    }
    Ok(StatusReport { overview, verdict })
}
