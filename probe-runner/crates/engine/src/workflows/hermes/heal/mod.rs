//! `hermes heal` takes one unattended step: it records Hermes's runs, tells of them, and has it repeat what is safe to.
//!
//! A step may be killed at any point. A record's id follows from its run, so recording it again changes nothing, and a
//! try is remembered before its job is made due.

mod outcome;
mod providers;
mod records;
mod repairs;
mod request;
mod step;

use model::kind::Kind;
use model::limits::Limits;
use model::recipe::Recipe;
use model::watch::Source;
use probes::kind::KindRules;
use probes::kinds::hermes_cron::{Inquirer, READ_LIMIT};
use probes::resolve::aim_at_place;

pub use self::outcome::{Fate, JobOutcome, Outcome};
use self::providers::Ways;
use self::records::{STEP_NAME, Scribe};
pub use self::request::Request;
use self::step::Step;
use super::consent::Consent;
use super::error::Error;
use crate::context::Context;
use crate::plan::Purpose;
use crate::planner::Planner;
use crate::session::{History, Setup, USUAL_SLOTS, supervise};

const RULES: KindRules = KindRules::of(Kind::HERMES_HEAL).settled();

/// Gives `None` if an earlier step is still going.
pub fn heal(context: &Context, request: &Request) -> Result<Option<Outcome>, Error> {
    // A mistake in the file or in the home must reach a channel, and not only cron's mail.
    let config = context.load_what_is_right();
    let mut planner = Planner::new(
        &config,
        context.hermes.clone(),
        request.overrides.clone(),
        None,
    );
    let inquirer = Inquirer::new(&mut planner.resolver);
    let folder = context
        .hermes
        .folder()
        .map(|folder| folder.to_string_lossy().into_owned())
        .ok();
    let mut recipe = Recipe::new(Ok(()), Limits::once(READ_LIMIT));
    recipe.aim = folder
        .as_ref()
        .map(|folder| aim_at_place(folder, Source::File));
    let plan = planner.adopt(STEP_NAME, RULES, Purpose::Monitor, recipe);
    let ways = Ways::plan(context, &mut planner);
    let mistake = planner.general_mistake().cloned();
    let history = match request.consent {
        Consent::Given => History::Recorded,
        Consent::Withheld => History::Untouched,
    };
    let setup = Setup::with_slots(ways.count().clamp(1, USUAL_SLOTS), history);
    supervise(context, &mut planner, setup, async |session| {
        let Some(_exclusive) = session.runner.claim(&plan) else {
            return Ok(None);
        };
        let scribe = Scribe::new(context, &config, folder.unwrap_or_default());
        let step = Step {
            session,
            request,
            plan: &plan,
            inquirer: &inquirer,
            ways: &ways,
            scribe: &scribe,
        };
        step.take(mistake).await.map(Some)
    })?
}
