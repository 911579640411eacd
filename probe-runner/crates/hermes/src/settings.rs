//! `config.yaml` and `.env`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use model::redact::find;
use model::time;
use model::variables::{Precedence, Variables};
use serde_json::Value;
use warden::{environment, files};

use crate::Home;

pub struct Settings {
    pub home: Home,
    pub folder: PathBuf,
    /// With each `${VAR}` filled in.
    pub config: Value,
    pub variables: Variables,
    /// The credential pool of `auth.json`.
    pub(super) pool: Value,
}

impl Settings {
    pub fn load(home: &Home) -> Result<Self> {
        let folder = home.folder()?;
        let env = folder.join(".env");
        let variables = if env.is_file() {
            environment::variables_with_file(&env, Precedence::File, files::LONGEST_WAIT)?
        } else {
            environment::variables().expecting(env)
        };
        let path = folder.join("config.yaml");
        let mut config = match files::read_regular_text(&path, 4 * files::MIB) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
            text => text.map_err(Into::into).and_then(|text| parse_yaml(&text)),
        }
        .with_context(|| format!("cannot read {}", path.display()))?;
        expand(&mut config, &variables);
        let auth = files::read_regular_text(&folder.join("auth.json"), 4 * files::MIB)
            .ok()
            .and_then(|text| serde_json::from_str::<Value>(&text).ok());
        Ok(Self {
            home: home.clone(),
            folder,
            config,
            variables,
            pool: auth
                .and_then(|auth| auth.get("credential_pool").cloned())
                .unwrap_or_default(),
        })
    }

    pub fn secrets(&self) -> Vec<String> {
        let in_files = [&self.config, &self.pool]
            .into_iter()
            .flat_map(|value| find::in_json("", value));
        self.variables.secrets().chain(in_files).collect()
    }

    pub fn zone(&self) -> TimeZone {
        let name = self
            .variables
            .get("HERMES_TIMEZONE")
            .or_else(|| text(&self.config["timezone"]));
        name.and_then(|name| TimeZone::get(&name).ok())
            .unwrap_or_else(TimeZone::system)
    }

    /// How long a run may be idle before Hermes's watchdog fails it. Zero is off.
    pub fn watchdog(&self) -> Duration {
        self.seconds_in("HERMES_CRON_TIMEOUT")
            .unwrap_or(Duration::from_secs(600))
    }

    pub fn script_timeout(&self) -> Duration {
        let configured = || seconds(&self.config["cron"]["script_timeout_seconds"]);
        self.seconds_in("HERMES_CRON_SCRIPT_TIMEOUT")
            .or_else(configured)
            .unwrap_or(time::HOUR)
    }

    pub fn seconds_in(&self, variable: &str) -> Option<Duration> {
        seconds(&self.variables.get(variable)?.into())
    }
}

/// A string that is not blank.
pub fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

pub fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(
        value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok())?
            .min(1e9),
    )
    .ok()
}

fn parse_yaml(text: &str) -> Result<Value> {
    // No snippet, since the line may hold a key. The last duplicate wins, as it does for Hermes.
    let options = serde_saphyr::options! { with_snippet: false, duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
    let value: Value = serde_saphyr::from_str_with_options(text, options)?;
    ensure!(
        value.is_object() || value.is_null(),
        "it is not a map of settings"
    );
    Ok(value)
}

/// An unset variable stays as it was written.
fn expand(value: &mut Value, variables: &Variables) {
    match value {
        Value::String(text) if text.contains("${") => {
            let lookup = |name: &str| {
                Ok::<_, std::convert::Infallible>(
                    variables.get(name).unwrap_or(format!("${{{name}}}")),
                )
            };
            let Ok(expanded) = Variables::expand(text, |reference| lookup(reference.name));
            *text = expanded;
        }
        Value::Array(items) => items.iter_mut().for_each(|item| expand(item, variables)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| expand(field, variables)),
        _ => {}
    }
}
