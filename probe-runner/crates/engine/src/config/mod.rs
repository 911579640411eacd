//! The configuration file: finding it, reading it, and saying exactly where it is wrong.

mod mistake;
mod one_offs;
mod probe;
mod settings;
mod syntax;
mod tables;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hermes::JobRules;
use model::name::check_name;
use model::provider::ProviderSettings;
use model::text::suggest::did_you_mean;
use model::values::Retention;
use model::variables::{Precedence, Variables};
use warden::environment::{self};
use warden::files;

use self::mistake::Source;
use crate::events::{Observers, Warning};

pub use self::one_offs::OneOffs;
pub use self::probe::*;
pub use self::settings::*;

const SECTIONS: [&str; 4] = ["probes", "providers", "jobs", "notify"];
const LARGEST_FILE: u64 = 16 * files::MIB;

#[derive(Default)]
pub struct Config {
    /// Where it is, or where it was looked for.
    pub path: PathBuf,
    pub exists: bool,
    pub env_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub retention: Option<Retention>,
    pub providers: BTreeMap<String, ProviderSettings>,
    /// In the file's order.
    pub probes: Vec<Probe>,
    pub jobs: BTreeMap<String, JobSettings>,
    pub notify: Vec<NotifySettings>,
    /// All of them. Each has disabled its own table.
    pub mistakes: Vec<String>,
    /// The top level says how every probe is run, so a mistake there disables them all.
    pub top_level_mistake: Option<String>,
    /// No table could be read, so nothing is known of any name.
    pub is_unreadable: bool,
    /// It is kept only if it has a mistake.
    text: String,
    variables: OnceCell<Variables>,
    /// The `env_file` is read only when it is needed, so these hear then if it is missing.
    observers: Observers,
    /// Where each name is in `probes`.
    positions: OnceCell<HashMap<String, usize>>,
}

impl Config {
    pub fn load(file: &ConfigFile) -> Self {
        let path = file.path.clone();
        match files::read_text(&path, LARGEST_FILE) {
            Ok(text) => Self::parse(&text, path),
            Err(error) if error.kind() == ErrorKind::NotFound && !file.is_chosen => Self {
                path,
                ..Self::default()
            },
            Err(error) => {
                let unreadable = Self::unreadable(format!(
                    "cannot read the configuration {}: {error}",
                    path.display()
                ));
                Self {
                    path,
                    exists: true,
                    ..unreadable
                }
            }
        }
    }

    pub fn parse(text: &str, path: PathBuf) -> Self {
        let config = tables::read(&Source::new(&path, text), text);
        let text = if config.mistakes.is_empty() {
            String::new()
        } else {
            text.to_owned()
        };
        Self {
            path: std::path::absolute(&path).unwrap_or(path),
            exists: true,
            text,
            ..config
        }
    }

    pub(crate) fn observed_by(self, observers: Observers) -> Self {
        Self { observers, ..self }
    }

    fn unreadable(mistake: String) -> Self {
        Self {
            mistakes: vec![mistake.clone()],
            top_level_mistake: Some(mistake),
            is_unreadable: true,
            ..Self::default()
        }
    }

    /// The environment over the `env_file`, read when first needed.
    pub fn variables(&self) -> &Variables {
        self.variables_within(files::LONGEST_WAIT)
    }

    /// `limit` is for an `env_file` that is a pipe.
    pub fn variables_within(&self, limit: Duration) -> &Variables {
        self.variables.get_or_init(|| {
            let Some(path) = self.env_file.as_ref().map(|path| self.resolve(path)) else {
                return environment::variables();
            };
            if path.try_exists().is_ok_and(|exists| !exists) {
                // Work that needs no variable goes on, and work that does gets a record that says so.
                self.observers.warn(&Warning::MissingEnvFile(&path));
                return environment::variables().expecting(path);
            }
            environment::variables_with_file(&path, Precedence::Environment, limit).unwrap_or_else(
                |error| {
                    environment::variables()
                        .unreadable(path, model::text::errors::with_causes(&error))
                },
            )
        })
    }

    /// Why this job cannot run, if it cannot: its gates are not known.
    pub fn job_mistake(&self, name: &str) -> Option<&String> {
        if let Some(job) = self.jobs.get(name) {
            return job.mistake.as_ref();
        }
        // The mistake may be in how its table begins, as in `[tasks.sync]`.
        self.mistakes
            .first()
            .filter(|_| self.is_unreadable || self.mentions(name))
    }

    fn mentions(&self, name: &str) -> bool {
        let is_in_name = |letter: char| letter.is_alphanumeric() || "-_/".contains(letter);
        let mut lines = self
            .text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        lines.any(|line| {
            let mut places = line.match_indices(name);
            places.any(|(start, _)| {
                !line[..start].ends_with(is_in_name)
                    && !line[start + name.len()..].starts_with(is_in_name)
            })
        })
    }

    pub fn one_offs(&self) -> OneOffs {
        let names = self
            .probes
            .iter()
            .map(|probe| &probe.name)
            .chain(self.jobs.keys());
        OneOffs::beside(names)
    }

    pub fn has_probe(&self, name: &str) -> bool {
        self.configured(name).is_some() || probes::kinds::of_built_in_probe(name).is_some()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.jobs.contains_key(name) || self.configured(name).is_some()
    }

    fn configured(&self, name: &str) -> Option<&Probe> {
        let index = || {
            self.probes
                .iter()
                .map(|probe| probe.name.clone())
                .zip(0..)
                .collect()
        };
        self.probes
            .get(*self.positions.get_or_init(index).get(name)?)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    /// Relative paths start at the configuration's folder, so that cron and a shell mean the same file.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        probes::resolve::path_from(self.folder(), path)
    }

    /// A configured probe, else a built-in one.
    pub fn probe(&self, name: &str) -> Result<Probe, NoSuchProbe> {
        if let Some(mistake) = self
            .top_level_mistake
            .as_ref()
            .filter(|_| self.is_unreadable)
        {
            check_name(name)?;
            return Ok(Probe::unknowable(name, mistake.clone()));
        }
        self.configured(name)
            .cloned()
            .or_else(|| Probe::built_in(name))
            .ok_or_else(|| {
                let names = self
                    .probes
                    .iter()
                    .map(|probe| probe.name.as_str())
                    .chain(probes::kinds::built_in_probes().map(|name| name as &str));
                NoSuchProbe::Unknown {
                    name: name.to_owned(),
                    searched: self.searched(),
                    hint: did_you_mean(name, names),
                }
            })
    }

    pub fn searched(&self) -> String {
        format!(
            "in {}{}",
            self.path.display(),
            if self.exists {
                ""
            } else {
                ", which does not exist"
            }
        )
    }
}

pub fn job_rules(config: &Config) -> BTreeMap<String, JobRules> {
    config
        .jobs
        .iter()
        .map(|(name, job)| {
            (
                name.clone(),
                JobRules {
                    expect: job.expect.clone(),
                    superseded_by: job.superseded_by.clone(),
                    mistake: job.mistake.clone(),
                },
            )
        })
        .collect()
}

#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// A missing file is a mistake only if it was chosen by name.
    pub is_chosen: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum NoSuchProbe {
    #[error(transparent)]
    BadName(#[from] model::name::NameError),
    #[error("no probe is named `{name}` {searched}{hint}")]
    Unknown {
        name: String,
        searched: String,
        hint: String,
    },
}
