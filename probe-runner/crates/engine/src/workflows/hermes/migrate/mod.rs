//! `hermes migrate` moves jobs to another provider once that has passed a probe, or moves them back.

mod probe_move;

use std::path::{Path, PathBuf};

use hermes::Settings;
use hermes::jobs::{self, CronJob};
use hermes::migrate::{Migration, MoveRequest, Pin};
use hermes::rerun::{FailureScope, eligibility_unnamed};
use model::reason::Status;
use model::record::Record;
use model::redact::Redactor;
use model::time::DAY;
use probes::resolve::Overrides;
use serde::Deserialize;
use serde_json::json;

pub use self::probe_move::{ProbeKeys, ProbeMove};
use super::consent::Consent;
use super::error::Error;
use super::home_reader::HomeReader;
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
    pub probe_move: Option<ProbeMove>,
    /// These have Hermes's fallback now, and this version may give them none once they are pinned.
    pub jobs_losing_fallback: Vec<String>,
    pub jobs_leaving_guard: Vec<String>,
    /// This is the worst result among the targets, once they have been probed.
    pub probe: Option<Record>,
    context: &'a Context,
    planner: Planner<'a>,
    settings: Settings,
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
        let (migration, probe_move) = match request {
            Request::Move { movement, jobs } => {
                let mut migration = plan_move(&settings, &all_jobs, jobs, movement)?;
                let moves_most = migration.moves_most_of(movement.from, &settings, &all_jobs);
                let probe_move =
                    ProbeMove::plan(&mut planner, &settings, movement).filter(|_| moves_most);
                migration.attachment = json!(probe_move);
                (migration, probe_move)
            }
            Request::Undo => {
                let mut migration = Migration::undo(&settings, &all_jobs)?;
                let made = ProbeMove::deserialize(migration.attachment.take()).ok();
                (migration, made.and_then(|made| made.reversed(&planner)))
            }
        };
        note_secrets_in_addresses(&mut planner, &migration);
        Ok(Self {
            jobs_losing_fallback: migration.jobs_losing_fallback(&settings, &all_jobs),
            jobs_leaving_guard: migration.jobs_leaving_guard(&settings, &all_jobs),
            probe: None,
            is_undo: matches!(request, Request::Undo),
            migration,
            probe_move,
            context,
            planner,
            settings,
        })
    }

    /// Whatever is shown of the migration must pass through this.
    pub fn redactor(&self) -> &Redactor {
        &self.planner.resolver.redactor
    }

    pub fn carry_out(
        &mut self,
        consent: Consent,
        probes_target: bool,
        on_probed: impl FnMut(&Record),
    ) -> Result<Conclusion, Error> {
        let is_confirmed = consent == Consent::Given;
        // An undo with nothing to move is still applied, so that the next one reaches the migration before.
        if self.migration.changes.is_empty() && !(self.is_undo && is_confirmed) {
            return Ok(Conclusion::NothingToMove);
        }
        if !is_confirmed {
            return Ok(Conclusion::NotConfirmed);
        }
        if probes_target {
            self.probe = self.probe_targets(on_probed)?;
        }
        if let Some(record) = self
            .probe
            .as_ref()
            .filter(|record| !record.reason.opens_gates())
        {
            return Ok(Conclusion::TargetDidNotPass(record.status));
        }
        let backup = self.migration.apply(&self.settings)?;
        if let Some(probe_move) = &self.probe_move {
            probe_move.apply().map_err(|source| Error::ProbeNotMoved {
                config: probe_move.config.clone(),
                source,
            })?;
        }
        Ok(Conclusion::Moved { backup })
    }

    /// Gives the ids of the moved jobs that `hermes rerun --any-failure` would take now.
    pub fn jobs_to_rerun(&self) -> Result<Vec<String>, Error> {
        let snapshot = HomeReader::new(self.context, self.planner.config, DAY).read()?;
        let is_moved = |job: &&CronJob| {
            self.migration
                .changes
                .iter()
                .any(|change| change.id == job.id)
        };
        let moved = snapshot.jobs.iter().filter(is_moved);
        let failed =
            moved.filter(|job| eligibility_unnamed(&snapshot, job, FailureScope::Any).is_ok());
        Ok(failed.map(|job| job.id.clone()).collect())
    }

    /// Gives the worst result.
    fn probe_targets(&mut self, on_probed: impl FnMut(&Record)) -> Result<Option<Record>, Error> {
        let mut plans = Vec::new();
        for route in self.migration.new_routes(&self.settings) {
            let plan =
                probing::plan_for_route(self.context, &mut self.planner, &self.settings, &route);
            plans.push(plan.map_err(Error::UnprobeableTarget)?);
        }
        let setup = Setup::recording(plans.len());
        let records = supervise(self.context, &mut self.planner, setup, async |session| {
            session.run_all(&plans).await
        })?;
        records.iter().for_each(on_probed);
        Ok(records
            .into_iter()
            .max_by_key(|record| (!record.reason.opens_gates(), record.status)))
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
