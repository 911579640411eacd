//! A command that runs nothing can still tell what is due: a killed run, a late probe, or what a silence held back.

use probes::resolve::Overrides;

use crate::config::Config;
use crate::context::Context;
use crate::notify::{ChannelTrouble, Notifier};
use crate::planner::Planner;
use crate::session::{History, Setup, StartError, supervise};

/// Says what is wrong with each channel. The caller must have no store open.
pub fn catch_up(context: &Context, config: &Config) -> Result<Vec<ChannelTrouble>, StartError> {
    if config.notify.is_empty() {
        return Ok(Vec::new());
    }
    let mut planner = Planner::new(config, context.hermes.clone(), Overrides::default(), None);
    let notifier = Notifier::prepare(&mut planner, &[]);
    supervise(
        context,
        &mut planner,
        Setup::with_slots(0, History::Recorded),
        async |session| {
            notifier.warn_of_set_up(&session.probes);
            notifier.tell(&session.probes, &[]).await;
        },
    )?;
    Ok(notifier.troubles())
}
