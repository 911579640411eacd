//! A survey finds what could be probed. It notes the names of keys, and never their values.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use hermes::Home;
use model::finding::Hint;
use model::name::check_name;
use model::provider::known::PROVIDERS;
use model::reason::Reason;
use model::variables::Variables;
use probes::docker;
use probes::kinds::wechat_ban::ask::DEFAULT_CONTAINER;
use probes::net::proxy;
use probes::resolve::Overrides;
use probes::work::Work;
use url::Url;
use warden::environment::home;

use super::hermes_cron::{FoundJob, HermesCron};
use crate::config::Config;
use crate::context::{Context, GeneralMistake};
use crate::planner::Planner;
use crate::session::{Setup, StartError, supervise};

const HEARTBEAT_FOLDERS: [&str; 3] = ["wiki/heartbeat", "heartbeat", ".heartbeat"];
const DOCKER_LIMIT: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    Start(#[from] StartError),
}

pub struct Survey {
    pub(super) proxy: Option<FoundProxy>,
    pub(super) hermes: Option<FoundHermes>,
    pub(super) keys: Vec<FoundKey>,
    pub(super) has_wechat_container: bool,
    /// Each file is under the name that its probe is to have.
    pub(super) heartbeats: BTreeMap<String, FoundHeartbeat>,
}

pub(super) struct FoundHeartbeat {
    pub file: PathBuf,
    /// This is the Hermes job that writes it, if one is known to.
    pub job: Option<FoundJob>,
}

pub(super) struct FoundProxy {
    pub variable: &'static str,
    pub address: Url,
    pub has_exceptions: bool,
}

pub(super) struct FoundHermes {
    pub env_file: Option<PathBuf>,
    pub has_provider: bool,
    pub has_cron: bool,
    pub jobs: Vec<FoundJob>,
}

pub(super) struct FoundKey {
    pub provider: &'static str,
    pub variable: &'static str,
}

impl Survey {
    pub fn take(context: &Context) -> Result<Self, SurveyError> {
        let empty = Config::default();
        let mut planner = context.planner(&empty, Overrides::default())?;
        let variables = planner.resolver.variables();
        let cron = HermesCron::read(&context.hermes);
        Ok(Self {
            proxy: find_proxy(variables),
            hermes: find_hermes(&context.hermes, cron.as_ref()),
            keys: find_keys(variables),
            has_wechat_container: has_wechat_container(context, &mut planner)?,
            heartbeats: find_heartbeats(cron.as_ref()),
        })
    }

    pub fn has_hermes_jobs(&self) -> bool {
        self.hermes.as_ref().is_some_and(|hermes| hermes.has_cron)
    }

    /// Names each thing that was found.
    pub fn finds(&self) -> Vec<&str> {
        let mut finds = Vec::new();
        if self.proxy.is_some() {
            finds.push("a proxy");
        }
        if self.hermes.is_some() {
            finds.push("Hermes");
        }
        finds.extend(self.keys.iter().map(|key| key.variable));
        if self.has_wechat_container {
            finds.push("the we-mp-rss container");
        }
        finds.extend(self.heartbeats.keys().map(String::as_str));
        finds
    }
}

fn find_proxy(variables: &Variables) -> Option<FoundProxy> {
    let mut exceptions = proxy::EXCEPTION_VARIABLES.iter();
    let has_exceptions = exceptions.any(|name| variables.get(name).is_some());
    proxy::ADDRESS_VARIABLES.into_iter().find_map(|variable| {
        let address = proxy::parse(&variables.get(variable)?).ok()?;
        Some(FoundProxy {
            variable,
            address,
            has_exceptions,
        })
    })
}

fn find_hermes(home: &Home, cron: Option<&HermesCron>) -> Option<FoundHermes> {
    let folder = home.folder().ok()?;
    let env_file = folder.join(".env");
    Some(FoundHermes {
        env_file: env_file.is_file().then_some(env_file),
        has_provider: matches!(home.provider(None), Ok(Some(_))),
        has_cron: folder.join("cron/jobs.json").is_file(),
        jobs: cron.map_or_default(HermesCron::jobs),
    })
}

fn find_keys(variables: &Variables) -> Vec<FoundKey> {
    let mut keys = Vec::new();
    for known in PROVIDERS {
        let mut candidates = known.key_variables.iter();
        if let Some(variable) = candidates.find(|name| variables.get(name).is_some()) {
            keys.push(FoundKey {
                provider: known.names[0],
                variable,
            });
        }
    }
    keys
}

/// A container that is stopped counts too.
fn has_wechat_container(context: &Context, planner: &mut Planner) -> Result<bool, StartError> {
    let work = Work::built_in(docker::Spec {
        engine: planner.resolver.docker_engine(),
        container: DEFAULT_CONTAINER.to_owned(),
        command: vec!["true".to_owned()],
        stdin_file: None,
        user: None,
        cwd: None,
        env: Vec::new(),
    });
    let observation = supervise(context, planner, Setup::unrecorded(), async |session| {
        session.run_unrecorded(&work, DOCKER_LIMIT).await
    })?;
    let finding = observation.finding;
    let is_stopped =
        finding.reason == Reason::ContainerDown && finding.hint != Some(Hint::NoSuchContainer);
    Ok(finding.reason.succeeded() || is_stopped)
}

fn find_heartbeats(cron: Option<&HermesCron>) -> BTreeMap<String, FoundHeartbeat> {
    let mut heartbeats = BTreeMap::new();
    for folder in HEARTBEAT_FOLDERS {
        let Ok(entries) = fs::read_dir(home().join(folder)) else {
            continue;
        };
        for entry in entries.flatten() {
            if let Some(name) = heartbeat_name(&entry) {
                let file = entry.path();
                let job = cron.and_then(|cron| cron.writer_of(&file));
                heartbeats.insert(name, FoundHeartbeat { file, job });
            }
        }
    }
    heartbeats
}

fn heartbeat_name(entry: &fs::DirEntry) -> Option<String> {
    let file_name = entry.file_name();
    let job = file_name.to_str()?.strip_suffix(".last-run")?;
    let name = format!("{job}-heartbeat");
    check_name(&name).is_ok().then_some(name)
}
