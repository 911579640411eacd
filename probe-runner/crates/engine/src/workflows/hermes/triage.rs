//! `hermes triage` says which jobs are in trouble, and why.

use std::time::Duration;

use hermes::triage::Triage;
use probes::kinds::hermes_cron::{Question, READ_LIMIT};
use probes::resolve::Overrides;

use super::error::Error;
use crate::context::Context;
use crate::session::{Setup, supervise};

pub fn triage(context: &Context, period: Duration) -> Result<Triage, Error> {
    let config = context.load_config()?;
    let mut planner = context.planner(&config, Overrides::default())?;
    let question = Question::Triage { period }.work(&mut planner.resolver);
    let answer = supervise(
        context,
        &mut planner,
        Setup::unrecorded(),
        async |session| session.ask(&question, READ_LIMIT).await,
    )?;
    Ok(answer?)
}
