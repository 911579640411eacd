//! A profile is one folder of a home, with its `config.yaml`, `.env` and `auth.json`.

pub mod config_yaml;
pub mod entries;
pub mod guarded;
mod key_pool;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use model::redact::find;
use model::time;
use model::variables::{Precedence, Variables};
use serde_json::Value;
use warden::{environment, files};

use self::entries::{CustomProvider, Defaults, FallbackEntry};
use self::guarded::Guarded;
use self::key_pool::KeyPool;
use crate::cron::jobs_file::JobsFile;
use crate::error::Error;
use crate::loose_json::{seconds, text};
use crate::version::Version;

pub const ENV_FILE: &str = ".env";
const DEFAULT_WATCHDOG: Duration = Duration::from_mins(10);
const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_mins(30);

pub struct Profile {
    pub folder: PathBuf,
    /// This is the whole file, with each `${VAR}` filled in, and real addresses in place of the guard's.
    pub config_yaml: Value,
    pub written_yaml: Value,
    pub guarded: Guarded,
    pub defaults: Defaults,
    pub custom_providers: Vec<CustomProvider>,
    pub fallbacks: Vec<FallbackEntry>,
    /// As for Hermes, its `.env` wins over the environment.
    pub variables: Variables,
    pub key_pool: KeyPool,
    version: OnceLock<Version>,
}

impl Profile {
    pub fn read(folder: PathBuf) -> Result<Self, Error> {
        let variables = read_variables(&folder)?;
        let guarded = Guarded::read(&folder)?;
        let written_yaml = config_yaml::read(&folder)?;
        let mut config_yaml = written_yaml.clone();
        config_yaml::each_string(&mut config_yaml, "", &mut |_, text| {
            let real = guarded
                .behind(text)
                .map_or(text.as_str(), |provider| &provider.real_url);
            *text = config_yaml::expand(real, &variables);
        });
        Ok(Self {
            defaults: Defaults::parse(&config_yaml),
            custom_providers: CustomProvider::parse_all(&config_yaml),
            fallbacks: FallbackEntry::parse_all(&config_yaml),
            key_pool: KeyPool::read(&folder),
            version: OnceLock::new(),
            folder,
            config_yaml,
            written_yaml,
            guarded,
            variables,
        })
    }

    /// Gives the provider's own address for one that leads to the guard, and any other as it is.
    pub fn real_url(&self, url: &str) -> String {
        match self.guarded.behind(url) {
            Some(provider) => config_yaml::expand(&provider.real_url, &self.variables),
            None => url.to_owned(),
        }
    }

    pub fn version(&self) -> &Version {
        self.version.get_or_init(|| Version::find(&self.folder))
    }

    pub fn secrets(&self) -> Vec<String> {
        let mut secrets: Vec<String> = self.variables.secrets().collect();
        secrets.extend(find::in_json("", &self.config_yaml));
        secrets.extend(self.key_pool.secrets());
        secrets
    }

    /// Changes `jobs.json` under Hermes's own lock.
    pub fn edit_jobs<T>(
        &self,
        change: impl FnOnce(&mut JobsFile) -> Result<T, Error>,
    ) -> Result<T, Error> {
        JobsFile::edit(&self.folder, || self.stamp_now(), change)
    }

    /// Writes the present time in Hermes's own zone. Hermes takes a due time with another offset
    /// for a change of zone, and may skip it.
    pub fn stamp_now(&self) -> String {
        Timestamp::now()
            .to_zoned_datetime(self.zone())
            .strftime("%Y-%m-%dT%H:%M:%S%.6f%:z")
            .to_string()
    }

    /// Hermes's watchdog fails a run that has been idle for this long. Zero turns it off.
    pub fn watchdog(&self) -> Duration {
        self.seconds_in_variable("HERMES_CRON_TIMEOUT")
            .unwrap_or(DEFAULT_WATCHDOG)
    }

    /// A run can be stuck even where Hermes's watchdog is turned off.
    pub fn idle_limit(&self) -> Duration {
        match self.watchdog() {
            Duration::ZERO => DEFAULT_WATCHDOG,
            limit => limit,
        }
    }

    pub fn script_timeout(&self) -> Duration {
        self.seconds_in_variable("HERMES_CRON_SCRIPT_TIMEOUT")
            .or_else(|| seconds(&self.config_yaml["cron"]["script_timeout_seconds"]))
            .unwrap_or(time::HOUR)
    }

    /// A model may have a timeout of its own, which wins over its provider's.
    pub fn model_timeout(&self, provider_id: &str, model: &str) -> Option<Duration> {
        let provider = &self.config_yaml["providers"][provider_id];
        positive_seconds(&provider["models"][model]["timeout_seconds"])
    }

    /// Gives `None` if the user has set none.
    pub fn stale_timeout(&self, provider_id: &str, model: &str) -> Option<Duration> {
        let provider = &self.config_yaml["providers"][provider_id];
        positive_seconds(&provider["models"][model]["stale_timeout_seconds"])
            .or_else(|| positive_seconds(&provider["stale_timeout_seconds"]))
            .or_else(|| self.seconds_in_variable("HERMES_API_CALL_STALE_TIMEOUT"))
    }

    pub fn request_timeout(&self, provider_id: &str) -> Duration {
        let provider = &self.config_yaml["providers"][provider_id];
        positive_seconds(&provider["request_timeout_seconds"])
            .or_else(|| self.seconds_in_variable("HERMES_API_TIMEOUT"))
            .unwrap_or(DEFAULT_REQUEST_TIMEOUT)
    }

    /// At a level above INFO, the log leaves out every call that succeeded.
    pub fn logs_successes(&self) -> bool {
        let level = text(&self.config_yaml["logging"]["level"]).unwrap_or_default();
        !matches!(
            level.to_uppercase().as_str(),
            "WARN" | "WARNING" | "ERROR" | "CRITICAL"
        )
    }

    pub fn zone(&self) -> TimeZone {
        self.variables
            .get("HERMES_TIMEZONE")
            .or_else(|| text(&self.config_yaml["timezone"]))
            .and_then(|name| TimeZone::get(&name).ok())
            .unwrap_or_else(TimeZone::system)
    }

    fn seconds_in_variable(&self, name: &str) -> Option<Duration> {
        let value = self.variables.get(name)?;
        seconds(&Value::String(value))
    }
}

fn read_variables(folder: &Path) -> Result<Variables, Error> {
    let path = folder.join(ENV_FILE);
    if !path.is_file() {
        return Ok(environment::variables().expecting(path));
    }
    let variables = environment::variables_with_file(&path, Precedence::File, files::LONGEST_WAIT)?;
    Ok(variables)
}

fn positive_seconds(value: &Value) -> Option<Duration> {
    seconds(value).filter(|limit| !limit.is_zero())
}
