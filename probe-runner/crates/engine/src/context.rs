//! The context is where a command finds its configuration, its history and its Hermes home, and who hears of its events.

use std::path::PathBuf;
use std::sync::Arc;

use hermes::Home;
use model::policy::retention::{DEFAULT_RETENTION, RetentionRequest};
use probes::resolve::Overrides;
use store::{RetentionSource, Store};
use warden::id;

use crate::config::{Config, ConfigFile};
use crate::events::{Observer, Observers, Warning};
use crate::planner::Planner;

const MOST_WARNINGS: usize = 3;

#[derive(Clone)]
pub struct Context {
    pub config_file: ConfigFile,
    pub state_folder: PathBuf,
    pub hermes: Home,
    /// With these, a command typed in any shell finds the same configuration and history.
    pub own_flags: Vec<String>,
    pub observers: Observers,
}

/// The configuration has a mistake that keeps anything from being planned.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GeneralMistake(pub(crate) String);

impl Context {
    pub fn observed_by(&self, observer: Arc<dyn Observer>) -> Self {
        let mut context = self.clone();
        context.observers.add(observer);
        context
    }

    pub fn warn(&self, warning: &Warning) {
        self.observers.warn(warning);
    }

    /// Reads the configuration, and leaves its mistakes to the caller.
    pub fn read_config(&self) -> Config {
        Config::load(&self.config_file).observed_by(self.observers.clone())
    }

    /// This is for a command that can do nothing without the top level.
    pub fn load_config(&self) -> Result<Config, GeneralMistake> {
        let config = self.read_config();
        if let Some(mistake) = config.top_level_mistake {
            return Err(GeneralMistake(mistake));
        }
        self.warn_of_mistakes(&config);
        Ok(config)
    }

    /// This is for a command that records or shows what it can, whatever is wrong with the file.
    pub fn load_what_is_right(&self) -> Config {
        let config = self.read_config();
        self.warn_of_mistakes(&config);
        config
    }

    /// This is for a command that has no record in which to say that nothing can be planned.
    pub fn planner<'a>(
        &self,
        config: &'a Config,
        overrides: Overrides,
    ) -> Result<Planner<'a>, GeneralMistake> {
        let planner = Planner::new(config, self.hermes.clone(), overrides, None);
        match planner.general_mistake() {
            Some(mistake) => Err(GeneralMistake(mistake.clone())),
            None => Ok(planner),
        }
    }

    pub fn store(&self, config: &Config) -> Store {
        self.store_keeping(RetentionSource::Known(retention_request(config)))
    }

    /// This store reads the configuration only when it is time to prune.
    pub(crate) fn store_without_config(&self) -> Store {
        let file = self.config_file.clone();
        // A pipe would keep the database waiting.
        let is_pipe = file
            .path
            .metadata()
            .is_ok_and(|metadata| !metadata.is_file());
        let read = move || {
            if is_pipe {
                None
            } else {
                retention_request(&Config::load(&file))
            }
        };
        self.store_keeping(RetentionSource::Unread(Box::new(read)))
    }

    fn store_keeping(&self, retention: RetentionSource) -> Store {
        let observers = self.observers.clone();
        let warn = move |warning: &store::Warning| observers.warn(&Warning::Store(warning));
        Store::at(self.state_folder.clone(), retention, Box::new(warn))
    }

    fn warn_of_mistakes(&self, config: &Config) {
        for mistake in config.mistakes.iter().take(MOST_WARNINGS) {
            self.warn(&Warning::Mistake(mistake));
        }
        let count = config.mistakes.len();
        if count > MOST_WARNINGS {
            self.warn(&Warning::MoreMistakes { count });
        }
    }
}

/// A file whose top level is not understood asks for nothing.
fn retention_request(config: &Config) -> Option<RetentionRequest> {
    if config.top_level_mistake.is_some() {
        return None;
    }
    Some(RetentionRequest {
        owner: id::stable_hash(&config.path.to_string_lossy()),
        retention: config
            .retention
            .map_or(DEFAULT_RETENTION, |retention| retention.0),
    })
}
