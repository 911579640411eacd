//! `wait` runs probes until they pass, for a bounded time.

use std::collections::BTreeMap;

use model::reason::Reason;
use model::record::Record;
use probes::resolve::Overrides;

use crate::config::NoSuchProbe;
use crate::context::{Context, GeneralMistake};
use crate::gates::{self, Look, WaitLimits, Waited};
use crate::plan::Purpose;
use crate::session::{Setup, StartError, supervise};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error(transparent)]
    Start(#[from] StartError),
}

pub struct Ended {
    pub waited: Waited,
    /// These are the last result of each probe, in the order of their names.
    pub results: Vec<Record>,
}

pub fn wait(
    context: &Context,
    names: &[String],
    overrides: Overrides,
    limits: &WaitLimits,
    mut on_look: impl FnMut(&Look),
) -> Result<Ended, Error> {
    let config = context.load_config()?;
    let mut planner = context.planner(&config, overrides)?;
    let plans = planner.plan_gates(names, Purpose::Awaited)?;
    let mut last = BTreeMap::new();
    let note = |look: &Look| {
        on_look(look);
        let record = &look.checked.record;
        // A run that the end of the wait cut short says less than the one before it.
        if record.reason != Reason::Interrupted || !last.contains_key(&record.probe) {
            last.insert(record.probe.clone(), record.clone());
        }
    };
    let waited = supervise(
        context,
        &mut planner,
        Setup::recording(plans.len()),
        async |session| gates::wait(session, &plans, limits, note).await,
    )?;
    Ok(Ended {
        waited,
        results: last.into_values().collect(),
    })
}
