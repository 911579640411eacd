//! `hermes heal` takes one unattended step: it records Hermes's runs, tells of them, and has it repeat what is safe to.
//!
//! A step may be killed at any point. A record's id follows from its run, so recording it again changes nothing, and a
//! try is remembered before its job is made due.

mod advice;
mod bookkeeper;
mod outcome;
mod probe_plans;
mod prober;
mod records;
mod repair;
mod request;
mod review;
mod step;

use model::kind::Kind;
use model::limits::Limits;
use model::recipe::Recipe;
use model::watch::Source;
use probes::kind::KindRules;
use probes::kinds::hermes_cron::{Inquirer, READ_LIMIT};
use probes::resolve::aim_at_place;

use self::bookkeeper::Bookkeeper;
pub use self::outcome::{Fate, JobOutcome, Outcome};
use self::probe_plans::ProbePlans;
use self::records::{JobRecords, STEP_NAME};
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
    // Each profile has a cron line of its own, so one home does not replace another.
    recipe.aim = folder
        .as_ref()
        .map(|folder| aim_at_place(folder, Source::Caller));
    let own_plan = planner.adopt(STEP_NAME, RULES, Purpose::Monitor, recipe);
    let plans = ProbePlans::plan(context, &mut planner);
    let mistake = planner.general_mistake().cloned();
    let history = match request.consent {
        Consent::Given => History::Recorded,
        Consent::Withheld => History::Untouched,
    };
    let setup = Setup::with_slots(plans.count().clamp(1, USUAL_SLOTS), history);
    supervise(context, &mut planner, setup, async |session| {
        let Some(_exclusive) = session.runner.claim(&own_plan) else {
            return Ok(None);
        };
        let folder = folder.as_deref().unwrap_or_default();
        let step = Step {
            session,
            request,
            own_plan: &own_plan,
            inquirer: &inquirer,
            plans: &plans,
            records: &JobRecords {
                context,
                config: &config,
                folder,
            },
            bookkeeper: &Bookkeeper {
                recorder: session.recorder(),
                home: folder,
            },
        };
        step.take(mistake).await.map(Some)
    })?
}
