//! From configuration to plans: everything that a run needs, resolved before any run starts.

mod expand;
mod kinds;
mod llm;
mod network;
mod provider;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use hermes::Home;
use model::details::Details;
use model::expect::Expect;
use model::finding::Failure;
use model::kind::Kind;
use model::limits::Limits;
use model::provider::Api;
use model::provider::size::Size;
use model::redact::{Redactor, find};
use model::values::parse_limit;
use model::variables::Variables;
use warden::files::LONGEST_WAIT;
use warden::sys::Launch;

use crate::config::{Common, Config, MOST_RETRIES, Probe};
use crate::supervisor::builtin::BuiltIn;

pub use self::llm::Chain;

#[derive(Clone)]
pub struct Plan {
    pub name: String,
    pub kind: Kind,
    /// The first, then its fallbacks.
    pub targets: Vec<Target>,
    /// The small request that shows whether only large ones fail.
    pub control: Option<Target>,
    pub limits: Limits,
    pub expect: Expect,
    /// A second run of this name, while this one lasts, is an overlap.
    pub exclusive: bool,
    /// Step the size down instead of retrying.
    pub find_limit: bool,
    pub prompt_chars: Option<u64>,
    pub details: Details,
    /// Added to the summary.
    pub note: Option<String>,
    /// What is probably a mistake in the set-up, but could be meant.
    pub doubt: Option<String>,
}

#[derive(Clone)]
pub struct Target {
    /// A mistake in one probe's set-up is that probe's result, and does not stop the others.
    pub work: Result<Work, Failure>,
    pub provider: Option<ProviderUse>,
}

#[derive(Clone)]
pub enum Work {
    Command {
        launch: Launch,
        stdin: Option<Vec<u8>>,
    },
    BuiltIn(Box<BuiltIn>),
}

#[derive(Clone)]
pub struct ProviderUse {
    pub name: String,
    pub model: String,
    /// The size of one request.
    pub chars: u64,
    pub tokens_per_day: Option<u64>,
    /// Set if the provider's breaker may refuse the request. It never blinds a probe.
    pub breaker_cooldown: Option<Duration>,
    /// For `--dry-run`.
    pub facts: Vec<(&'static str, String)>,
}

impl ProviderUse {
    /// What one request is expected to spend.
    pub fn tokens(&self) -> u64 {
        model::provider::size::tokens_in(self.chars)
    }
}

impl Plan {
    pub fn new(name: &str, kind: Kind, work: Result<Work, Failure>, limits: Limits) -> Self {
        Self::with_targets(
            name,
            kind,
            vec![Target {
                work,
                provider: None,
            }],
            limits,
        )
    }

    fn with_targets(name: &str, kind: Kind, targets: Vec<Target>, limits: Limits) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            targets,
            control: None,
            limits,
            expect: Expect::default(),
            exclusive: true,
            find_limit: false,
            prompt_chars: None,
            details: Details::default(),
            note: None,
            doubt: None,
        }
    }
}

impl From<BuiltIn> for Work {
    fn from(task: BuiltIn) -> Self {
        Self::BuiltIn(Box::new(task))
    }
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// Limit for the whole run, retries and waits included
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    pub timeout: Option<Duration>,
    /// Limit for one attempt
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    pub attempt_timeout: Option<Duration>,
    /// Retries after the first attempt
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MOST_RETRIES)))]
    pub retries: Option<u32>,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Provider")]
pub struct ProviderFlags {
    /// A provider from the configuration, from Hermes, or known by name
    #[arg(long, value_name = "NAME")]
    pub provider: Option<String>,
    /// The API's address, such as http://127.0.0.1:8080/v1. Never gets another host's key
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The model to ask
    #[arg(long)]
    pub model: Option<String>,
    /// The variable that holds the key
    #[arg(long, value_name = "VARIABLE")]
    pub api_key_env: Option<String>,
    /// The wire: chat, messages or responses
    #[arg(long, value_parser = |name: &str| serde_json::from_value::<Api>(name.into()))]
    pub api: Option<Api>,
    /// Ask for the whole reply at once
    #[arg(long)]
    pub no_stream: bool,
    /// PEM certificates to trust instead of the system's
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
}

/// What the command line says over the configuration.
#[derive(Clone, Default, clap::Args)]
pub struct Overrides {
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub provider: ProviderFlags,
    /// How much an LLM probe sends: "80k chars", "130k tokens" or auto
    #[arg(long)]
    pub size: Option<Size>,
}

pub struct Planner<'a> {
    pub config: &'a Config,
    pub hermes: Home,
    pub overrides: Overrides,
    pub variables: Variables,
    /// Every secret that has been loaded so far.
    pub redactor: Redactor,
    /// All the pipes that keys come from share one wait.
    pipes_due: Instant,
    /// Each is read once, since a pipe gives its key only once.
    key_files: HashMap<PathBuf, Result<String, Failure>>,
}

impl<'a> Planner<'a> {
    /// `timeout` is the longest of the work to be planned, which a key or variable that comes from a pipe must fit.
    pub fn new(
        config: &'a Config,
        hermes: Home,
        overrides: Overrides,
        timeout: Option<Duration>,
    ) -> Self {
        let pipe_wait = overrides
            .limits
            .timeout
            .or(timeout)
            .map_or(LONGEST_WAIT, |timeout| timeout.min(LONGEST_WAIT));
        let pipes_due = Instant::now() + pipe_wait;
        let variables = config.variables_within(pipe_wait).clone();
        let mut redactor = Redactor::default();
        redactor.extend(variables.secrets());
        // A command inherits these, and what it prints is stored.
        for (name, value) in std::env::vars_os() {
            redactor.extend(find::in_value(
                &name.to_string_lossy(),
                &value.to_string_lossy(),
            ));
        }
        // A command may print the key of a provider that this run does not use.
        let keys = config
            .providers
            .values()
            .filter_map(|provider| variables.get(provider.api_key_env.as_ref()?));
        keys.for_each(|key| redactor.add(key.trim()));
        Self {
            config,
            hermes,
            overrides,
            variables,
            redactor,
            pipes_due,
            key_files: HashMap::new(),
        }
    }

    /// What keeps any probe from being run as it was meant to be.
    pub fn general_mistake(&self) -> Option<&String> {
        self.config
            .top_level_mistake
            .as_ref()
            .or(self.variables.failure.as_ref())
    }

    pub fn plan_all<'p>(&mut self, probes: impl IntoIterator<Item = &'p Probe>) -> Vec<Plan> {
        probes.into_iter().map(|probe| self.plan(probe)).collect()
    }

    /// Plans for a gate, which does its own repeating and does not accept a pass on a retry.
    pub fn plan_gates(
        &mut self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<Plan>> {
        let (mut plans, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for name in names {
            if seen.insert(name.as_ref().to_owned()) {
                plans
                    .push_mut(self.plan(&self.config.probe(name.as_ref())?))
                    .limits
                    .retries = 0;
            }
        }
        Ok(plans)
    }
}

/// These defaults, under what a probe and the command line set.
fn under(defaults: Limits, common: &Common, flags: &LimitFlags) -> Limits {
    Limits {
        timeout: flags
            .timeout
            .or(common.timeout.map(|limit| limit.0))
            .unwrap_or(defaults.timeout),
        attempt_timeout: flags
            .attempt_timeout
            .or(common.attempt_timeout.map(|limit| limit.0)),
        attempt_clock: defaults.attempt_clock,
        kill_after: common.kill_after.map_or(defaults.kill_after, |span| span.0),
        slow_after: common
            .slow_after
            .map(|limit| limit.0)
            .or(defaults.slow_after),
        retries: flags.retries.or(common.retries).unwrap_or(defaults.retries),
        backoff: common.backoff.as_ref().map_or(defaults.backoff, |waits| {
            waits.iter().map(|wait| wait.0).collect()
        }),
    }
}

impl Plan {
    pub fn subject(&self) -> model::policy::verdict::Subject<'_> {
        model::policy::verdict::Subject {
            target_names: self
                .targets
                .iter()
                .map(|target| {
                    target
                        .provider
                        .as_ref()
                        .map_or("it", |provider| provider.name.as_str())
                })
                .collect(),
            prompt_chars: self.prompt_chars,
            slow_after: self.limits.slow_after,
            notes: self
                .note
                .iter()
                .chain(&self.doubt)
                .map(String::as_str)
                .collect(),
        }
    }
}
