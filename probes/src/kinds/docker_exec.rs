//! The `docker-exec` kind runs a command in a container, and kills it there at its deadline.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use model::expect::Expect;
use model::finding::{Failure, Finding};
use model::kind::Kind;
use model::limits::Limits;
use model::recipe::{Fact, Recipe};
use model::values::CommandLine;
use model::watch::Source;
use schemars::JsonSchema;
use serde::Deserialize;

use super::command;
use crate::docker::{self, engine};
use crate::kind::{KindRules, ProbeKind, USUAL_TIMEOUT};
use crate::reporter::Reporter;
use crate::resolve::{Resolver, aim_at_place, narrowed};
use crate::shared_settings::SharedSettings;
use crate::task::{Briefing, Task, TaskRunner, require_file};
use crate::work::Work;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DockerExec {
    pub container: String,
    pub command: CommandLine,
    /// A file on this machine to give the command on stdin.
    pub stdin_file: Option<PathBuf>,
    pub user: Option<String>,
    pub cwd: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub expect: Expect,
}

impl ProbeKind for DockerExec {
    const RULES: KindRules = KindRules::of(Kind::named("docker-exec"));
    const TASK: Option<TaskRunner> = Some(TaskRunner::of::<docker::Spec>());

    fn contradiction(&self, _: &SharedSettings) -> Option<&'static str> {
        command::contradiction_in(&self.expect)
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        let limits = resolver.limits(Limits::once(USUAL_TIMEOUT), shared);
        let mut recipe = Recipe::new(self.work(resolver), limits);
        resolver.note_secrets_in_command(&self.command.0);
        recipe.doubt = resolver.unfilled_variable(&self.command.0, &self.env);
        recipe.aim = match resolver.aim_of_variables_in(self.env.values().map(String::as_str)) {
            Some(aim) => Some(narrowed(aim, &self.container)),
            None => Some(aim_at_place(&self.container, Source::File)),
        };
        recipe
    }
}

impl DockerExec {
    fn work(&self, resolver: &mut Resolver) -> Result<Work, Failure> {
        let spec = docker::Spec {
            engine: resolver.docker_engine(),
            container: checked_container(&self.container)?,
            command: self.command.0.clone(),
            stdin_file: self.stdin_file.as_ref().map(|path| resolver.path(path)),
            user: self.user.clone(),
            cwd: self.cwd.clone(),
            env: resolver.expand_table(&self.env)?,
        };
        Ok(Work::built_in(spec).expecting(&self.expect))
    }
}

impl Task for docker::Spec {
    const NAME: &'static str = "docker-exec";

    async fn run(self, briefing: &Briefing, reporter: &Reporter) -> Result<Finding, Failure> {
        docker::run(&self, briefing.time_limits(), reporter).await
    }

    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        require_file("stdin_file", self.stdin_file.as_deref())?;
        container_facts(&self.engine, &self.container)
    }
}

/// The name becomes part of a path in Docker's API.
pub(super) fn checked_container(name: &str) -> Result<String, Failure> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    let is_plain = name
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter));
    if !starts_well || !is_plain {
        return Err(Failure::config(format!(
            "{name:?} is not a container's name or id"
        )));
    }
    Ok(name.to_owned())
}

pub(super) fn container_facts(
    engine: &engine::EngineChoice,
    container: &str,
) -> Result<Vec<Fact>, Failure> {
    let address = engine
        .address()
        .map_err(|error| Failure::config(error.to_string()))?;
    require_file(
        "Docker's socket",
        address.strip_prefix("unix://").map(Path::new),
    )?;
    Ok(vec![
        ("container", container.to_owned()),
        ("engine", address),
    ])
}
