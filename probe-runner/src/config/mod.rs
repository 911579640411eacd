//! The configuration file: finding it, reading it, and saying exactly where it is wrong.

mod env_file;
mod mistake;
mod probe;
mod settings;
mod values;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use probes::files;
use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer};

pub use self::env_file::{Precedence, Reference, Variables};
use self::mistake::Mistake;
pub use self::mistake::did_you_mean;
pub use self::probe::*;
pub use self::settings::*;
pub use self::values::*;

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
    variables: OnceCell<Variables>,
    /// Where each name is in `probes`.
    positions: OnceCell<HashMap<String, usize>>,
}

pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/".into())
}

/// `$variable/probe-runner`, else `~/fallback/probe-runner`.
pub fn xdg_folder(variable: &str, fallback: &str) -> PathBuf {
    let base = std::env::var_os(variable).map(PathBuf::from).filter(|base| base.is_absolute());
    base.unwrap_or_else(|| home().join(fallback)).join("probe-runner")
}

pub fn expand_home(path: &Path) -> PathBuf {
    path.strip_prefix("~").map_or(path.to_owned(), |rest| home().join(rest))
}

impl Config {
    /// A missing file is an error only if it was `chosen` by name.
    pub fn load(path: PathBuf, chosen: bool) -> Result<Self> {
        match files::read_text(&path, LARGEST_FILE) {
            Err(error) if error.kind() == ErrorKind::NotFound && !chosen => Ok(Self { path, ..Self::default() }),
            text => {
                Self::parse(&text.with_context(|| format!("cannot read the configuration {}", path.display()))?, path)
            }
        }
    }

    pub fn parse(text: &str, path: PathBuf) -> Result<Self> {
        match Self::from_toml(text) {
            Ok(config) => Ok(Self { path: std::path::absolute(&path)?, exists: true, ..config }),
            Err(mistake) => Err(anyhow!(mistake.show(&path, text))),
        }
    }

    fn from_toml(text: &str) -> Result<Self, Mistake> {
        let mut root = DeTable::parse(text)?;
        let mut probes = Vec::new();
        if let Some(tables) = root.get_mut().remove("probes") {
            let place = tables.span();
            let DeValue::Table(tables) = tables.into_inner() else {
                return Err(Mistake::at(place, "write each probe as [probes.NAME]"));
            };
            let mut tables: Vec<_> = tables.into_iter().collect();
            tables.sort_by_key(|(name, _)| name.span().start);
            probes = tables.into_iter().map(|(name, table)| Probe::read(&name, table)).collect::<Result<_, _>>()?;
        }
        let file = File::deserialize(Deserializer::from(root))?;
        file.validate(&probes)?;
        let File { env_file, proxy, retention, providers, jobs, notify, .. } = file;
        let providers = providers.into_iter().map(|(name, provider)| (name.into_inner(), provider)).collect();
        let jobs = jobs.into_iter().map(|(name, job)| (name.into_inner(), job)).collect();
        let notify = notify.into_iter().map(toml::Spanned::into_inner).collect();
        Ok(Self { env_file, proxy, retention, providers, probes, jobs, notify, ..Self::default() })
    }

    /// The environment over the `env_file`, read when first needed.
    pub fn variables(&self) -> Result<&Variables> {
        let unread = self.env_file.as_ref().filter(|_| self.variables.get().is_none());
        let load = |path: PathBuf| {
            if path.exists() {
                return Variables::load(&path, Precedence::Environment);
            }
            // Work that needs no variable goes on, and work that does gets a record that says so.
            crate::output::say(format_args!("warning: the env_file {} does not exist", path.display()));
            Ok(Variables::expecting(path))
        };
        let loaded = unread.map(|path| load(self.resolve(path))).transpose()?;
        Ok(self.variables.get_or_init(|| loaded.unwrap_or_default()))
    }

    /// Runs with no name of their own share these, so the last result under one says nothing about any one thing.
    pub fn is_one_off(&self, name: &str) -> bool {
        (["command", "url", "timeout", "call"].contains(&name) || name.starts_with("hermes:")) && !self.defines(name)
    }

    pub fn has_probe(&self, name: &str) -> bool {
        self.configured(name).is_some() || BUILT_IN.iter().any(|(built_in, _)| *built_in == name)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.jobs.contains_key(name) || self.configured(name).is_some()
    }

    fn configured(&self, name: &str) -> Option<&Probe> {
        let index = || self.probes.iter().map(|probe| probe.name.clone()).zip(0..).collect();
        self.probes.get(*self.positions.get_or_init(index).get(name)?)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    /// Relative paths start at the configuration's folder, so that cron and a shell mean the same file.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.folder().join(expand_home(path))
    }

    /// A configured probe, else a built-in one.
    pub fn probe(&self, name: &str) -> Result<Probe> {
        self.configured(name).cloned().or_else(|| Probe::built_in(name)).ok_or_else(|| {
            let names = self.probes.iter().map(|probe| probe.name.as_str()).chain(BUILT_IN.map(|(name, _)| name));
            anyhow!("no probe is named `{name}` {}{}", self.searched(), did_you_mean(name, names))
        })
    }

    pub fn searched(&self) -> String {
        format!("in {}{}", self.path.display(), if self.exists { "" } else { ", which does not exist" })
    }
}

/// A name must fit on one line and not look like an option, and `/` is kept for the breakers of providers.
pub fn check_name(name: &str) -> Result<(), String> {
    let fits = !name.trim().is_empty()
        && name.len() <= 200
        && !name.starts_with('-')
        && !name.contains(|letter: char| letter == '/' || letter.is_control());
    fits.then_some(()).ok_or_else(|| {
        format!("{name:?} cannot be a name: use up to 200 bytes, with no `/`, control character or leading `-`")
    })
}
