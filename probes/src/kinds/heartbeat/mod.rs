//! The `heartbeat` kind tells a healthy job from a stuck one and a dead one, by up to three signals.

mod age;
mod beat;
mod date_command;
mod output;
mod owner;
mod process;
mod signals;
mod time;
mod verdict;

use std::path::{Path, PathBuf};
use std::time::Duration;

use model::expect::Pattern;
use model::finding::{Failure, Finding};
use model::kind::Kind;
use model::limits::Limits;
use model::phase::Phase;
use model::recipe::{Fact, Recipe};
use model::watch::Source;

use model::values::Limit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warden::environment;

use self::owner::Owner;
use self::signals::{Spec, TimeFrom, pattern_under};
use crate::kind::{KindRules, ProbeKind, QUICK_TIMEOUT};
use crate::reporter::Reporter;
use crate::resolve::{Resolver, aim_at_place, refuse_variables};
use crate::shared_settings::SharedSettings;
use crate::task::{Briefing, Needs, Task, TaskRunner};
use crate::work::Work;

const DEFAULT_MAX_AGE: Duration = Duration::from_hours(2);

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    pub file: PathBuf,
    /// Default "2h".
    pub max_age: Option<Limit>,
    #[serde(default)]
    pub time_from: TimeFrom,
    /// A pattern for the job's command line.
    pub process: Option<Pattern>,
    pub pid_file: Option<PathBuf>,
    /// The name or id of a Hermes job.
    pub hermes_job: Option<String>,
    /// A glob for the job's work product.
    pub output: Option<PathBuf>,
    /// The output must have changed this recently.
    pub output_max_age: Option<Limit>,
}

impl ProbeKind for Heartbeat {
    const RULES: KindRules = KindRules::of(Kind::named("heartbeat")).settled();
    const TASK: Option<TaskRunner> = Some(TaskRunner::of::<Look>());

    fn contradiction(&self, _: &SharedSettings) -> Option<&'static str> {
        if self.output_max_age.is_some() && self.output.is_none() {
            return Some("output_max_age needs output");
        }
        let owners = [
            self.process.is_some(),
            self.pid_file.is_some(),
            self.hermes_job.is_some(),
        ];
        let count = owners.into_iter().filter(|is_set| *is_set).count();
        (count > 1).then_some("set only one of process, pid_file and hermes_job")
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        let limits = resolver.limits(Limits::once(QUICK_TIMEOUT), shared);
        let mut recipe = Recipe::new(self.work(resolver), limits);
        recipe.aim = Some(aim_at_place(&self.file.to_string_lossy(), Source::File));
        recipe
    }
}

impl Heartbeat {
    fn work(&self, resolver: &Resolver) -> Result<Work, Failure> {
        refuse_variables("file", &self.file.to_string_lossy())?;
        if let Some(output) = &self.output {
            refuse_variables("output", &output.to_string_lossy())?;
        }
        if let Some(pid_file) = &self.pid_file {
            refuse_variables("pid_file", &pid_file.to_string_lossy())?;
        }
        let spec = Spec {
            file: resolver.path(&self.file),
            max_age: self.max_age.map_or(DEFAULT_MAX_AGE, |age| age.0),
            time_from: self.time_from,
            output: self
                .output
                .as_ref()
                .map(|pattern| absolute_pattern(pattern, resolver)),
            output_max_age: self.output_max_age.map(|age| age.0),
        };
        Ok(Work::built_in(Look {
            spec,
            owner: self.owner(resolver),
        }))
    }

    fn owner(&self, resolver: &Resolver) -> Option<Owner> {
        if let Some(pattern) = &self.process {
            return Some(Owner::Matching(pattern.clone()));
        }
        if let Some(path) = &self.pid_file {
            return Some(Owner::PidFile(resolver.path(path)));
        }
        Some(Owner::HermesJob {
            job: self.hermes_job.clone()?,
            home: resolver.hermes.clone(),
        })
    }
}

fn absolute_pattern(pattern: &Path, resolver: &Resolver) -> String {
    match pattern.strip_prefix("~") {
        Ok(rest) => pattern_under(&environment::home(), rest),
        Err(_) => pattern_under(resolver.folder(), pattern),
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Look {
    spec: Spec,
    owner: Option<Owner>,
}

impl Task for Look {
    const NAME: &'static str = "heartbeat";
    const NEEDS: Needs = Needs {
        sleep_log: true,
        ..Needs::NOTHING
    };

    #[expect(
        clippy::unused_async_trait_impl,
        reason = "it only reads files, in a process of its own"
    )]
    async fn run(self, briefing: &Briefing, reporter: &Reporter) -> Result<Finding, Failure> {
        reporter.phase(Phase::LookingForProcess);
        let liveness = self
            .owner
            .as_ref()
            .map(|owner| owner.liveness(&briefing.sleep_log));
        signals::run(&self.spec, liveness, &briefing.sleep_log, reporter)
    }

    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        Ok(vec![("file", self.spec.file.display().to_string())])
    }
}
