//! The resolver holds where things are looked up, and the secrets that have been loaded so far.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use hermes::{Home, JobRules};
use model::finding::Failure;
use model::limits::Limits;
use model::provider::ProviderSettings;
use model::redact::{Redactor, find};
use model::values::CommandLine;
use model::variables::Variables;
use warden::environment::{self, expand_home};
use warden::sys::{Launch, Placement};

use super::overrides::Overrides;
use crate::docker::engine;
use crate::shared_settings::SharedSettings;

/// These are the parts of the configuration that any probe may draw on.
pub struct Sources<'a> {
    /// Relative paths start here.
    pub folder: &'a Path,
    /// This says where the configuration was looked for, as the end of a sentence.
    pub searched: String,
    pub variables: &'a Variables,
    pub proxy: Option<&'a str>,
    pub providers: &'a BTreeMap<String, ProviderSettings>,
    pub job_rules: BTreeMap<String, JobRules>,
    /// All the pipes that keys come from share one wait, which ends then.
    pub pipes_due: Instant,
}

pub struct Resolver<'a> {
    pub(super) sources: Sources<'a>,
    pub hermes: Home,
    pub overrides: Overrides,
    pub redactor: Redactor,
    /// Each is read once, since a pipe gives its key only once.
    pub(super) key_files: HashMap<PathBuf, Result<String, Failure>>,
}

impl<'a> Resolver<'a> {
    pub fn new(sources: Sources<'a>, hermes: Home, overrides: Overrides) -> Self {
        let redactor = secrets_at_hand(&sources);
        Self {
            sources,
            hermes,
            overrides,
            redactor,
            key_files: HashMap::new(),
        }
    }

    pub fn variables(&self) -> &'a Variables {
        self.sources.variables
    }

    pub fn folder(&self) -> &'a Path {
        self.sources.folder
    }

    pub fn job_rules(&self) -> &BTreeMap<String, JobRules> {
        &self.sources.job_rules
    }

    pub fn path(&self, path: &Path) -> PathBuf {
        path_from(self.sources.folder, path)
    }

    /// Gives `defaults`, under what a probe's table and the command line set.
    pub fn limits(&self, defaults: Limits, shared: &SharedSettings) -> Limits {
        let flags = self.overrides.limits;
        let backoff = shared
            .backoff
            .as_ref()
            .map(|waits| waits.iter().map(|wait| wait.0).collect());
        Limits {
            timeout: flags
                .timeout
                .or(shared.timeout.map(|limit| limit.0))
                .unwrap_or(defaults.timeout),
            attempt_timeout: flags
                .attempt_timeout
                .or(shared.attempt_timeout.map(|limit| limit.0)),
            attempt_clock: defaults.attempt_clock,
            kill_after: shared.kill_after.map_or(defaults.kill_after, |span| span.0),
            slow_after: shared
                .slow_after
                .map(|limit| limit.0)
                .or(defaults.slow_after),
            retries: flags.retries.or(shared.retries).unwrap_or(defaults.retries),
            backoff: backoff.unwrap_or(defaults.backoff),
        }
    }

    /// A command from the configuration starts in the configuration's folder.
    pub fn launch(&self, command: &CommandLine) -> Launch {
        let words = command.0.iter().map(|word| with_home(word)).collect();
        Launch {
            cwd: Some(self.sources.folder.to_owned()),
            ..Launch::new(words, Placement::Session)
        }
    }

    pub fn docker_engine(&self) -> engine::EngineChoice {
        engine::EngineChoice::from_variables(
            |name| self.variables().get(name),
            &environment::home(),
        )
    }

    pub fn note_secrets_in_command(&mut self, words: &[impl AsRef<str>]) {
        self.redactor.extend(find::in_command(words));
    }

    /// Hermes's error texts may quote its keys. A home that cannot be read is reported by whatever then reads it.
    pub fn note_hermes_secrets(&mut self) {
        if let Ok(settings) = hermes::Settings::load(&self.hermes) {
            self.redactor.extend(settings.secrets());
        }
    }
}

/// A relative path starts at the configuration's folder, so that cron and a shell mean the same file.
pub fn path_from(folder: &Path, path: &Path) -> PathBuf {
    folder.join(expand_home(path))
}

/// A command may print any of these, whether or not this run has a use for them, and what it prints is stored.
fn secrets_at_hand(sources: &Sources) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.extend(sources.variables.secrets());
    for (name, value) in std::env::vars_os() {
        redactor.extend(find::in_value(
            &name.to_string_lossy(),
            &value.to_string_lossy(),
        ));
    }
    let key_variables = sources
        .providers
        .values()
        .filter_map(|provider| provider.api_key_env.as_ref());
    for key in key_variables.filter_map(|name| sources.variables.get(name)) {
        redactor.add(key.trim());
    }
    redactor
}

fn with_home(word: &str) -> OsString {
    if word.starts_with("~/") {
        expand_home(Path::new(word)).into()
    } else {
        word.into()
    }
}
