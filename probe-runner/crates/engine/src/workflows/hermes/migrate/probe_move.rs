//! `large-context` must go on testing what the jobs use. If our configuration ties it to their old provider, that is edited.

use std::io;
use std::path::PathBuf;

use hermes::Settings;
use hermes::migrate::MoveRequest;
use probes::kinds::llm::{self, Llm};
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, TableLike, Value};
use warden::files;

use crate::planner::Planner;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeMove {
    pub config: PathBuf,
    /// The probe had no table before the migration.
    pub is_table_ours: bool,
    pub before: ProbeKeys,
    pub after: ProbeKeys,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProbeKeys {
    pub provider: Option<String>,
    pub model: Option<String>,
}

impl ProbeMove {
    /// Gives `None` if the probe is on another provider, or follows the jobs by itself.
    pub fn plan(
        planner: &mut Planner,
        settings: &Settings,
        movement: &MoveRequest,
    ) -> Option<Self> {
        let config = planner.config;
        let probe = config.probe(llm::PROBE).ok()?;
        let Llm {
            provider, model, ..
        } = probe.settings_as::<Llm>()?.clone();
        let follows_jobs = provider.is_none() && model.is_none() && config.providers.is_empty();
        let probed = planner
            .resolver
            .choose_provider(provider.as_deref(), None)
            .ok()?;
        (!follows_jobs && settings.is_same_provider(&probed.name, movement.from)).then(|| Self {
            config: config.path.clone(),
            is_table_ours: !config.defines(llm::PROBE),
            before: ProbeKeys { provider, model },
            after: ProbeKeys {
                provider: Some(movement.to.to_owned()),
                model: Some(movement.model.to_owned()),
            },
        })
    }

    /// Gives `None` if the probe's keys have been changed since.
    pub fn reversed(self, planner: &Planner) -> Option<Self> {
        let probe = planner.config.probe(llm::PROBE).ok()?;
        let Llm {
            provider, model, ..
        } = probe.settings_as::<Llm>()?.clone();
        let is_as_left =
            planner.config.path == self.config && ProbeKeys { provider, model } == self.after;
        is_as_left.then_some(Self {
            before: self.after,
            after: self.before,
            ..self
        })
    }

    pub fn apply(&self) -> io::Result<()> {
        let text = files::read_regular_text(&self.config, 16 * files::MIB)?;
        let mut document: DocumentMut = text.parse().map_err(io::Error::other)?;
        let probes = table_in(document.as_table_mut(), "probes")?;
        let table = table_in(probes, llm::PROBE)?;
        set(table, "provider", self.after.provider.as_deref());
        set(table, "model", self.after.model.as_deref());
        if self.is_table_ours && table.is_empty() {
            probes.remove(llm::PROBE);
        }
        files::write_atomically(&self.config, document.to_string().as_bytes(), 0o600)
    }
}

fn table_in<'a>(parent: &'a mut dyn TableLike, name: &str) -> io::Result<&'a mut dyn TableLike> {
    let mut new = toml_edit::Table::new();
    new.set_implicit(true);
    let table = parent
        .entry(name)
        .or_insert(Item::Table(new))
        .as_table_like_mut();
    table.ok_or_else(|| io::Error::other(format!("`{name}` is not a table")))
}

/// A value that is replaced keeps the comment beside it.
fn set(table: &mut dyn TableLike, key: &str, text: Option<&str>) {
    let Some(mut value) = text.map(Value::from) else {
        table.remove(key);
        return;
    };
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}
