//! The rest of the engine asks these questions of a configuration that has been read.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hermes::JobRules;
use model::name::{NameError, check_name};
use model::provider::ProviderSettings;
use model::text::errors::with_causes;
use model::text::suggest::did_you_mean;
use model::values::Retention;
use model::variables::{Precedence, Variables};
use probes::kinds;
use warden::{environment, files};

use super::channel::NotifySettings;
use super::guard::GuardSettings;
use super::job::JobSettings;
use super::one_offs::OneOffs;
use super::probe::Probe;
use crate::events::{Observers, Warning};

#[derive(Default)]
pub struct Config {
    /// This is where it is, or where it was looked for.
    pub path: PathBuf,
    pub exists: bool,
    pub env_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub retention: Option<Retention>,
    pub providers: BTreeMap<String, ProviderSettings>,
    /// These are in the file's order.
    pub probes: Vec<Probe>,
    pub jobs: BTreeMap<String, JobSettings>,
    pub notify: Vec<NotifySettings>,
    pub guard: GuardSettings,
    /// These are all of them. Each has disabled its own table.
    pub mistakes: Vec<String>,
    /// The top level says how every probe is run, so a mistake there disables them all.
    pub top_level_mistake: Option<String>,
    /// No table could be read, so nothing is known of any name.
    pub is_unreadable: bool,
    /// This is the file's text, or empty if the file has no mistake.
    pub(super) text_with_mistakes: String,
    pub(super) variables: OnceCell<Variables>,
    /// The `env_file` is read only when it is needed, so these hear then if it is missing.
    pub(super) observers: Observers,
    /// This says where each name is in `probes`.
    pub(super) positions: OnceCell<HashMap<String, usize>>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoSuchProbe {
    #[error(transparent)]
    BadName(#[from] NameError),
    #[error("no probe is named `{name}` {searched}{hint}")]
    Unknown {
        name: String,
        searched: String,
        hint: String,
    },
}

impl Config {
    pub(super) fn unreadable(mistake: String) -> Self {
        Self {
            mistakes: vec![mistake.clone()],
            top_level_mistake: Some(mistake),
            is_unreadable: true,
            ..Self::default()
        }
    }

    pub(crate) fn observed_by(self, observers: Observers) -> Self {
        Self { observers, ..self }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    /// Relative paths start at the configuration's folder, so that cron and a shell mean the same file.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        probes::resolve::path_from(self.folder(), path)
    }

    /// Gives a clause that says where a name was looked for.
    pub fn searched(&self) -> String {
        let path = self.path.display();
        if self.exists {
            format!("in {path}")
        } else {
            format!("in {path}, which does not exist")
        }
    }

    /// Gives the environment over the `env_file`, which is read when it is first needed.
    pub fn variables(&self) -> &Variables {
        self.variables_within(files::LONGEST_WAIT)
    }

    /// `limit` is for an `env_file` that is a pipe.
    pub fn variables_within(&self, limit: Duration) -> &Variables {
        self.variables.get_or_init(|| self.read_variables(limit))
    }

    fn read_variables(&self, limit: Duration) -> Variables {
        let Some(env_file) = &self.env_file else {
            return environment::variables();
        };
        let path = self.resolve(env_file);
        if path.try_exists().is_ok_and(|exists| !exists) {
            // Work that needs no variable goes on, and work that does gets a record that says so.
            self.observers.warn(&Warning::MissingEnvFile(&path));
            return environment::variables().expecting(path);
        }
        match environment::variables_with_file(&path, Precedence::Environment, limit) {
            Ok(variables) => variables,
            Err(error) => environment::variables().unreadable(path, with_causes(&error)),
        }
    }

    /// Gives a configured probe, else a built-in one.
    pub fn probe(&self, name: &str) -> Result<Probe, NoSuchProbe> {
        if self.is_unreadable
            && let Some(mistake) = &self.top_level_mistake
        {
            check_name(name)?;
            return Ok(Probe::unknowable(name, mistake.clone()));
        }
        if let Some(probe) = self.configured(name) {
            return Ok(probe.clone());
        }
        Probe::built_in(name).ok_or_else(|| self.no_such_probe(name))
    }

    fn no_such_probe(&self, name: &str) -> NoSuchProbe {
        let configured = self.probes.iter().map(|probe| probe.name.as_str());
        let built_in = kinds::built_in_probes().map(|name| name as &str);
        NoSuchProbe::Unknown {
            name: name.to_owned(),
            searched: self.searched(),
            hint: did_you_mean(name, configured.chain(built_in)),
        }
    }

    pub fn has_probe(&self, name: &str) -> bool {
        self.configured(name).is_some() || kinds::of_built_in_probe(name).is_some()
    }

    /// Says whether a probe or a job has a table with this name.
    pub fn defines(&self, name: &str) -> bool {
        self.jobs.contains_key(name) || self.configured(name).is_some()
    }

    /// Gives the names of the configured probes, and then those of the jobs.
    pub(crate) fn defined_names(&self) -> impl Iterator<Item = &String> {
        let of_probes = self.probes.iter().map(|probe| &probe.name);
        of_probes.chain(self.jobs.keys())
    }

    pub fn one_offs(&self) -> OneOffs {
        OneOffs::beside(self.defined_names())
    }

    pub(super) fn configured(&self, name: &str) -> Option<&Probe> {
        let positions = self.positions.get_or_init(|| positions_of(&self.probes));
        let position = positions.get(name)?;
        self.probes.get(*position)
    }

    /// Gives the mistake that keeps this job from running, because its gates are not known.
    pub fn job_mistake(&self, name: &str) -> Option<&String> {
        if let Some(job) = self.jobs.get(name) {
            return job.mistake.as_ref();
        }
        let first = self.mistakes.first()?;
        // The mistake may be in how its table begins, as in `[tasks.sync]`.
        let may_have_table = self.is_unreadable || mentions(&self.text_with_mistakes, name);
        may_have_table.then_some(first)
    }
}

/// Gives what the judging of Hermes's jobs needs to know of their tables.
pub fn job_rules(config: &Config) -> BTreeMap<String, JobRules> {
    let mut by_name = BTreeMap::new();
    for (name, job) in &config.jobs {
        let rules = JobRules {
            expect: job.expect.clone(),
            superseded_by: job.superseded_by.clone(),
            is_disabled: job.enabled == Some(false),
            rerun: job.rerun,
            mistake: job.mistake.clone(),
        };
        by_name.insert(name.clone(), rules);
    }
    by_name
}

fn positions_of(probes: &[Probe]) -> HashMap<String, usize> {
    probes
        .iter()
        .enumerate()
        .map(|(position, probe)| (probe.name.clone(), position))
        .collect()
}

fn mentions(text: &str, name: &str) -> bool {
    text.lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .any(|line| holds_whole_name(line, name))
}

fn holds_whole_name(line: &str, name: &str) -> bool {
    let continues_name = |letter: char| letter.is_alphanumeric() || "-_/".contains(letter);
    line.match_indices(name).any(|(start, _)| {
        let before = &line[..start];
        let after = &line[start + name.len()..];
        !before.ends_with(continues_name) && !after.starts_with(continues_name)
    })
}
