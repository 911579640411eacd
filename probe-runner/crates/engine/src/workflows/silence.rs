//! `silence` holds alerts back for a while, and ends that.

use std::time::Duration;

use model::policy::guard::probe_name;
use model::policy::incidents::Silence;
use model::text::suggest::did_you_mean;
use model::time;
use probes::kinds;
use store::Database;
use warden::clock;

use super::catch_up::catch_up;
use crate::config::Config;
use crate::context::{Context, GeneralMistake};
use crate::session::StartError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error("nothing named `{name}` is recorded, or configured {searched}{hint}")]
    UnknownName {
        name: String,
        searched: String,
        hint: String,
    },
    #[error(
        "alerts come from {0}, and a silence holds only its own configuration's: choose that with --config"
    )]
    OtherConfiguration(String),
    #[error("everything is silenced, so no name can be taken out; end that with no name")]
    EverythingIsSilenced,
}

/// Silences these names, or everything if there are none.
pub fn begin(
    context: &Context,
    names: &[String],
    length: Duration,
    reason: Option<String>,
) -> Result<Silence, Error> {
    let config = context.load_config()?;
    let store = context.store(&config);
    let database = store.write()?;
    require_known(names, &config, &database)?;
    let since = clock::now();
    let silence = Silence {
        since,
        until: since + time::millis(length),
        reason,
    };
    database.change_silences(config.identity().as_deref(), |silences| {
        silences.begin(names, &silence);
    })?;
    Ok(silence)
}

/// Ends the silences of these names, or all of them, and tells what is still wrong. Says how many were on.
pub fn end(context: &Context, names: &[String]) -> Result<usize, Error> {
    let config = context.load_config()?;
    let count = end_stored(context, &config, names)?;
    catch_up(context, &config)?;
    Ok(count)
}

fn end_stored(context: &Context, config: &Config, names: &[String]) -> Result<usize, Error> {
    let store = context.store(config);
    let database = store.write()?;
    require_known(names, config, &database)?;
    let now = clock::now();
    database.change_silences(config.identity().as_deref(), |silences| {
        if !names.is_empty()
            && silences
                .of_everything
                .as_ref()
                .is_some_and(|silence| silence.is_on(now))
        {
            return Err(Error::EverythingIsSilenced);
        }
        Ok(silences.end(names, now))
    })?
}

/// A silence that holds nothing back would be found out only when somebody is paged.
fn require_known(names: &[String], config: &Config, database: &Database) -> Result<(), Error> {
    if !config.exists
        && let Some(other) = database.configurations()?.pop()
    {
        return Err(Error::OtherConfiguration(other));
    }
    let mut known: Vec<String> = database
        .watches(config.identity().as_deref())?
        .into_keys()
        .collect();
    known.extend(config.defined_names().cloned());
    known.extend(config.guarded_names());
    known.extend(kinds::built_in_probes().map(str::to_owned));
    match names.iter().find(|name| !known.contains(name)) {
        Some(name) => Err(Error::UnknownName {
            name: name.clone(),
            searched: config.searched(),
            hint: did_you_mean(&meant(name, &known), known.iter().map(String::as_str)),
        }),
        None => Ok(()),
    }
}

/// A provider's calls are silenced under the name that they are recorded with.
fn meant(name: &str, known: &[String]) -> String {
    Some(probe_name(name))
        .filter(|guarded| known.contains(guarded))
        .unwrap_or_else(|| name.to_owned())
}
