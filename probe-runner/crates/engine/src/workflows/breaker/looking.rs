//! Looking at breakers first brings them up to date with the stored results.

use store::BreakerEvent;

use super::choice::{Choice, Error};
use crate::context::Context;
use crate::overview::{self, BreakerState};

pub fn states(context: &Context, choice: Choice) -> Result<Vec<BreakerState>, Error> {
    let config = context.load_config()?;
    let store = context.store(&config);
    // This refuses a name that no breaker has.
    choice.circuits(&config, &*store.read()?)?;
    let mut states = overview::breaker_states(&config, &store)?;
    states.retain(|state| choice.includes(&state.name));
    Ok(states)
}

/// The newest event comes first. The log also has the events of breakers that no longer exist.
pub fn log(context: &Context, choice: Choice) -> Result<Vec<BreakerEvent>, Error> {
    let config = context.load_config()?;
    let store = context.store(&config);
    // This logs the changes that nobody has worked out yet.
    overview::breaker_states(&config, &store)?;
    let mut events = store.read()?.breaker_events()?;
    events.retain(|event| choice.includes(&event.breaker));
    Ok(events)
}
