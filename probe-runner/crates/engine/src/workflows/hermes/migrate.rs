//! `hermes migrate` moves jobs to another provider once that has passed a probe, or moves them back.

use std::path::{Path, PathBuf};

use hermes::jobs::{self, CronJob};
use hermes::migrate::{Migration, MoveRequest, Pin};
use hermes::{ProviderRoute, Settings};
use model::reason::Status;
use model::record::Record;
use model::redact::Redactor;
use probes::resolve::Overrides;

use super::consent::Consent;
use super::error::Error;
use super::probing;
use crate::config::Config;
use crate::context::Context;
use crate::planner::Planner;
use crate::session::{Setup, supervise};

pub enum Request<'a> {
    Move {
        movement: MoveRequest<'a>,
        /// Only the jobs with these names or ids move, or all of them if there are none.
        jobs: &'a [String],
        probes_target: bool,
    },
    Undo,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conclusion {
    NothingToMove,
    /// The plan was only shown.
    NotConfirmed,
    /// Its probe had this status.
    TargetDidNotPass(Status),
    Moved {
        backup: PathBuf,
    },
}

impl Conclusion {
    pub fn status(&self) -> Status {
        match self {
            Self::TargetDidNotPass(Status::Unknown) => Status::Unknown,
            Self::TargetDidNotPass(_) => Status::Failing,
            Self::NothingToMove | Self::NotConfirmed | Self::Moved { .. } => Status::Ok,
        }
    }

    /// There is one only if the jobs were moved.
    pub fn backup(&self) -> Option<&Path> {
        match self {
            Self::Moved { backup } => Some(backup),
            _ => None,
        }
    }
}

pub struct PlannedMigration<'a> {
    pub migration: Migration,
    /// This is the target's result, once it has been probed.
    pub probe: Option<Record>,
    context: &'a Context,
    planner: Planner<'a>,
    settings: Settings,
    route_to_probe: Option<ProviderRoute>,
    is_undo: bool,
}

impl<'a> PlannedMigration<'a> {
    /// Reads the home, and changes nothing.
    pub fn new(
        context: &'a Context,
        config: &'a Config,
        request: &Request,
        overrides: Overrides,
    ) -> Result<Self, Error> {
        let mut planner = probing::planner(context, config, overrides)?;
        let settings = Settings::load(&context.hermes)?;
        let all_jobs = jobs::read(&context.hermes)?;
        let migration = match request {
            Request::Move { movement, jobs, .. } => {
                plan_move(&settings, &all_jobs, jobs, movement)?
            }
            Request::Undo => Migration::undo(&settings, &all_jobs)?,
        };
        note_secrets_in_addresses(&mut planner, &migration);
        Ok(Self {
            migration,
            probe: None,
            context,
            planner,
            route_to_probe: request.route_to_probe(&settings),
            settings,
            is_undo: matches!(request, Request::Undo),
        })
    }

    /// Whatever is shown of the migration must pass through this.
    pub fn redactor(&self) -> &Redactor {
        &self.planner.resolver.redactor
    }

    pub fn carry_out(
        &mut self,
        consent: Consent,
        on_probed: impl FnOnce(&Record),
    ) -> Result<Conclusion, Error> {
        let is_confirmed = consent == Consent::Given;
        // An undo with nothing to move is still applied, so that the next one reaches the migration before.
        if self.migration.changes.is_empty() && !(self.is_undo && is_confirmed) {
            return Ok(Conclusion::NothingToMove);
        }
        if !is_confirmed {
            return Ok(Conclusion::NotConfirmed);
        }
        self.probe = self.probe_target()?;
        if let Some(record) = &self.probe {
            on_probed(record);
            if !record.reason.opens_gates() {
                return Ok(Conclusion::TargetDidNotPass(record.status));
            }
        }
        let backup = self.migration.apply(&self.settings)?;
        Ok(Conclusion::Moved { backup })
    }

    fn probe_target(&mut self) -> Result<Option<Record>, Error> {
        let Some(route) = &self.route_to_probe else {
            return Ok(None);
        };
        let planner = &mut self.planner;
        let plan = probing::plan_for_route(self.context, planner, &self.settings, route)
            .map_err(Error::UnprobeableTarget)?;
        let record = supervise(
            self.context,
            planner,
            Setup::recording(1),
            async |session| session.run(&plan).await,
        )?;
        Ok(Some(record))
    }
}

impl Request<'_> {
    fn route_to_probe(&self, settings: &Settings) -> Option<ProviderRoute> {
        let Self::Move {
            movement,
            probes_target: true,
            ..
        } = self
        else {
            return None;
        };
        Some(ProviderRoute {
            provider: Some(settings.name_for_pin(movement.to)),
            model: Some(movement.model.to_owned()),
            base_url: None,
        })
    }
}

fn plan_move(
    settings: &Settings,
    all_jobs: &[CronJob],
    names: &[String],
    movement: &MoveRequest,
) -> Result<Migration, Error> {
    if !settings.knows(movement.to) {
        return Err(Error::NoSuchTarget(movement.to.to_owned()));
    }
    let movement = MoveRequest {
        to: &settings.name_for_pin(movement.to),
        ..*movement
    };
    let migration = Migration::plan(settings, &jobs::select(all_jobs, names)?, &movement);
    if migration.changes.is_empty() && !settings.knows(movement.from) {
        return Err(Error::NoSuchOrigin(movement.from.to_owned()));
    }
    Ok(migration)
}

fn note_secrets_in_addresses(planner: &mut Planner, migration: &Migration) {
    let pins = migration
        .changes
        .iter()
        .flat_map(|change| [&change.before, &change.after]);
    probing::note_secrets_in(planner, pins.filter_map(Pin::base_url));
}
