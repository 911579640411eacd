//! The `command` kind runs a user's own program, and judges its exit code and its output.

use std::collections::BTreeMap;
use std::path::PathBuf;

use model::expect::Expect;
use model::finding::Failure;
use model::kind::Kind;
use model::limits::Limits;
use model::recipe::Recipe;
use model::values::CommandLine;
use model::watch::Source;
use schemars::JsonSchema;
use serde::Deserialize;
use warden::sys::Launch;

use crate::kind::{KindRules, ProbeKind, USUAL_TIMEOUT};
use crate::resolve::Resolver;
use crate::shared_settings::SharedSettings;
use crate::task::TaskRunner;
use crate::work::Work;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub command: CommandLine,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// By default the configuration's folder.
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub expect: Expect,
}

impl ProbeKind for Command {
    const RULES: KindRules = KindRules::of(Kind::named("command"));
    const TASK: Option<TaskRunner> = None;

    fn contradiction(&self, _: &SharedSettings) -> Option<&'static str> {
        contradiction_in(&self.expect)
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        let limits = resolver.limits(Limits::once(USUAL_TIMEOUT), shared);
        let work = self.work(resolver);
        let is_runnable = work.is_ok();
        let mut recipe = Recipe::new(work, limits);
        resolver.note_secrets_in_command(&self.command.0);
        recipe.doubt = resolver.unfilled_variable(&self.command.0, &self.env);
        if is_runnable {
            let texts: Vec<_> = self.env.values().chain(&self.command.0).collect();
            recipe.aim = Some(resolver.aim_of_command(&texts, Source::File));
        }
        recipe
    }
}

impl Command {
    /// Gives the recipe of `run -- COMMAND`, whose words need not be text and are taken as they are.
    pub fn recipe_of(launch: Launch, expect: &Expect, resolver: &mut Resolver) -> Recipe<Work> {
        let words: Vec<_> = launch
            .arguments
            .iter()
            .map(|word| word.to_string_lossy())
            .collect();
        resolver.note_secrets_in_command(&words);
        let aim = resolver.aim_of_command(&words, Source::Caller);
        let limits = resolver.limits(Limits::once(USUAL_TIMEOUT), &SharedSettings::default());
        Recipe {
            aim: Some(aim),
            ..Recipe::new(Ok(Work::command(launch, None).expecting(expect)), limits)
        }
    }

    fn work(&self, resolver: &mut Resolver) -> Result<Work, Failure> {
        let mut launch = resolver.launch(&self.command);
        launch.env = resolver.expand_table(&self.env)?;
        if let Some(cwd) = &self.cwd {
            launch.cwd = Some(resolver.path(cwd));
        }
        Ok(Work::command(launch, None).expecting(&self.expect))
    }
}

pub(super) fn contradiction_in(expect: &Expect) -> Option<&'static str> {
    let expects_status = !expect.status.0.is_empty();
    expects_status.then_some("a command has no status: use expect.exit_code")
}
