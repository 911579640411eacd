//! `check` says whether everything in the configuration could run as it stands. It runs no probe.

use std::path::{Path, PathBuf};

use model::checklist::CheckLine;
use model::reason::Status;
use model::text::human;
use nix::unistd::{AccessFlags, access};
use probes::resolve::Overrides;
use probes::task::require_file;

use super::checklist::{mistake_lines, notification_lines};
use super::description::Description;
use super::provider_check::provider_lines;
use crate::breakers::Circuit;
use crate::config::{Config, NoSuchProbe};
use crate::context::Context;
use crate::notify::Notifier;
use crate::plan::{Plan, Purpose};
use crate::planner::Planner;
use crate::session::{Setup, StartError, supervise};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error("there is no configuration at {}; `probe-runner init` writes one", .0.display())]
    NoConfiguration(PathBuf),
    #[error("there is no [[notify]] {searched}")]
    NoChannel { searched: String },
}

pub enum Inspection<'a> {
    /// The file or its `env_file` has these mistakes, so nothing else was looked at.
    Mistakes(Vec<CheckLine>),
    Planned(Box<PlannedSetUp<'a>>),
}

pub struct PlannedSetUp<'a> {
    /// These are redacted.
    pub lines: Vec<CheckLine>,
    planner: Planner<'a>,
    notifier: Notifier,
}

pub fn inspect<'a>(context: &Context, config: &'a Config) -> Result<Inspection<'a>, Error> {
    if !config.exists {
        return Err(Error::NoConfiguration(config.path.clone()));
    }
    let mut planner = Planner::new(config, context.hermes.clone(), Overrides::default(), None);
    let variables = planner.resolver.variables();
    let mut mistakes = mistake_lines(&config.mistakes);
    mistakes.extend(mistake_lines(variables.failure.as_slice()));
    if !mistakes.is_empty() {
        return Ok(Inspection::Mistakes(mistakes));
    }

    let mut lines = vec![
        configuration_line(config),
        state_line(&context.state_folder),
    ];
    if let Err(missing) = require_file("env_file", variables.file.as_deref()) {
        lines.push(CheckLine::new(
            Status::Unknown,
            "variables",
            &missing.summary,
        ));
    }
    lines.extend(every_plan(&mut planner)?.iter().map(probe_line));
    lines.extend(broken_breaker_lines(config));
    lines.extend(provider_lines(&mut planner, &lines));
    let names: Vec<_> = config.defined_names().cloned().collect();
    let notifier = Notifier::prepare(&mut planner, &names);
    lines.extend(notification_lines(&notifier, config));
    for line in &mut lines {
        line.detail = planner.resolver.redactor.text(&line.detail);
    }
    Ok(Inspection::Planned(Box::new(PlannedSetUp {
        lines,
        planner,
        notifier,
    })))
}

impl PlannedSetUp<'_> {
    /// Sends a test message to each channel, and adds a line for each.
    pub fn send_tests(&mut self, context: &Context) -> Result<(), Error> {
        if self.notifier.channels.is_empty() {
            let searched = self.planner.config.searched();
            return Err(Error::NoChannel { searched });
        }
        supervise(
            context,
            &mut self.planner,
            Setup::unrecorded(),
            async |session| {
                for channel in &self.notifier.channels {
                    let check = format!("test to {}", channel.label);
                    let line = match session.send_test(channel).await {
                        Ok(()) => CheckLine::new(Status::Ok, check, "delivered"),
                        Err(why) => CheckLine::new(Status::Failing, check, why.to_string()),
                    };
                    self.lines.push(line);
                }
            },
        )?;
        Ok(())
    }
}

fn configuration_line(config: &Config) -> CheckLine {
    let probes = human::plural(config.probes.len(), "probe");
    let jobs = human::plural(config.jobs.len(), "job");
    let detail = format!("{} ({probes}, {jobs})", config.path.display());
    CheckLine::new(Status::Ok, "configuration", detail)
}

/// A folder that does not exist yet will do, if it can be made.
fn state_line(folder: &Path) -> CheckLine {
    let nearest = folder.ancestors().find(|path| path.exists());
    let name = folder.display();
    if nearest.is_some_and(is_writable_folder) {
        CheckLine::new(Status::Ok, "state folder", name.to_string())
    } else {
        CheckLine::new(
            Status::Unknown,
            "state folder",
            format!("{name} cannot be written"),
        )
    }
}

fn is_writable_folder(path: &Path) -> bool {
    path.is_dir() && access(path, AccessFlags::W_OK).is_ok()
}

/// Plans the configured probes, and then the built-in ones that jobs need.
fn every_plan(planner: &mut Planner) -> Result<Vec<Plan>, NoSuchProbe> {
    let config = planner.config;
    let needs = config.jobs.values().flat_map(|job| &job.needs);
    let built_in = needs
        .map(toml::Spanned::get_ref)
        .filter(|need| !config.defines(need));
    let mut plans = planner.plan_all(&config.probes, Purpose::Gate);
    plans.extend(planner.plan_gates(built_in, Purpose::Gate)?);
    Ok(plans)
}

fn probe_line(plan: &Plan) -> CheckLine {
    let check = format!("probe {}", plan.name);
    let mut parts = vec![plan.kind().to_string()];
    for target in &plan.recipe.targets {
        let Description { facts, obstacle } = Description::of(target);
        if let Some(obstacle) = obstacle {
            return CheckLine::new(Status::Unknown, check, &obstacle.summary)
                .advise(obstacle.advice.as_ref());
        }
        parts.extend(facts.iter().map(|(name, value)| format!("{name} {value}")));
    }
    match &plan.recipe.doubt {
        Some(doubt) => CheckLine::new(Status::Degraded, check, doubt),
        None => CheckLine::new(Status::Ok, check, parts.join(", ")),
    }
}

fn broken_breaker_lines(config: &Config) -> Vec<CheckLine> {
    let mut lines = Vec::new();
    for (name, job) in &config.jobs {
        if let Some(settings) = &job.breaker
            && let Err(error) = Circuit::of_job(name, settings, config)
        {
            lines.push(CheckLine::new(
                Status::Unknown,
                format!("job {name}"),
                error.to_string(),
            ));
        }
    }
    lines
}
