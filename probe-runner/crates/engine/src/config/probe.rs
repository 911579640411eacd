//! A probe's table is read here. `kind` is read first and then the keys of that kind, because serde's own ways of doing
//! this lose both unknown keys and line numbers.

use std::rc::Rc;

use model::kind::Kind;
use model::text::suggest::{closest, did_you_mean};
use probes::kind::{KindEntry, KindRules, KindSettings, ProbeKind};
use probes::kinds::{self, KINDS};
use probes::shared_settings::{MOST_RETRIES, SharedSettings};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::mistake::{Mistake, START_OF_FILE};
use super::table::{Table, deserializer};

#[derive(Clone)]
pub struct Probe {
    pub name: String,
    pub shared: SharedSettings,
    pub settings: ProbeSettings,
}

#[derive(Clone)]
pub enum ProbeSettings {
    Valid(KindSettings),
    Disabled(Disabled),
}

/// A probe whose table has a mistake is still run, and gives `config`.
#[derive(Clone)]
pub struct Disabled {
    kind: Option<&'static KindEntry>,
    pub mistake: String,
    /// The mistake may be in its tags, so no run by tag may pass it over.
    may_have_any_tag: bool,
}

impl Probe {
    pub fn new(name: &str, settings: impl ProbeKind) -> Self {
        Self::with_settings(name, ProbeSettings::Valid(Rc::new(settings)))
    }

    fn with_settings(name: &str, settings: ProbeSettings) -> Self {
        Self {
            name: name.to_owned(),
            shared: SharedSettings::default(),
            settings,
        }
    }

    pub fn rules(&self) -> KindRules {
        match &self.settings {
            ProbeSettings::Valid(settings) => settings.rules(),
            ProbeSettings::Disabled(Disabled {
                kind: Some(kind), ..
            }) => kind.rules.clone(),
            ProbeSettings::Disabled(_) => KindRules::of(Kind::UNKNOWN),
        }
    }

    /// Gives its settings, if they are valid and of this kind.
    pub fn settings_as<K: ProbeKind>(&self) -> Option<&K> {
        match &self.settings {
            ProbeSettings::Valid(settings) => settings.of_kind(),
            ProbeSettings::Disabled(_) => None,
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.shared.enabled != Some(false)
    }

    pub fn may_have_tag(&self, tag: &str) -> bool {
        let may_have_any = matches!(&self.settings, ProbeSettings::Disabled(disabled) if disabled.may_have_any_tag);
        may_have_any || self.shared.tags.iter().any(|own| own == tag)
    }

    pub(super) fn built_in(name: &str) -> Option<Self> {
        let kind = kinds::of_built_in_probe(name)?;
        let settings = (kind.read)(deserializer(DeTable::new(), &START_OF_FILE))
            .expect("a built-in probe needs no setting");
        Some(Self::with_settings(name, ProbeSettings::Valid(settings)))
    }

    /// This stands for a name that an unreadable file may define.
    pub(super) fn unknowable(name: &str, mistake: String) -> Self {
        let disabled = Disabled {
            kind: kinds::of_built_in_probe(name),
            mistake,
            may_have_any_tag: true,
        };
        Self::with_settings(name, ProbeSettings::Disabled(disabled))
    }

    pub(super) fn disabled(table: &Table, mistake: String) -> Self {
        let mut shared = table.read::<SharedSettings>().settings;
        let written = table
            .keys
            .get("kind")
            .and_then(|kind| kind.get_ref().as_str());
        let meant_tags = table
            .keys
            .keys()
            .any(|key| closest(key.get_ref(), ["tags"]).is_some());
        let disabled = Disabled {
            kind: written
                .and_then(kinds::by_name)
                .or(kinds::of_built_in_probe(&table.name)),
            mistake,
            may_have_any_tag: table.has_unread_keys || (meant_tags && shared.tags.is_empty()),
        };
        if shared.tags.is_empty() {
            // They may be under another key, such as `labels`.
            shared.tags = strings_in_lists(&table.keys);
        }
        Self {
            name: table.name.clone(),
            shared,
            settings: ProbeSettings::Disabled(disabled),
        }
    }

    pub(super) fn read(table: &Table) -> Result<Self, Mistake> {
        if let Some(mistake) = &table.mistake {
            return Err(mistake.clone());
        }
        let mut own_keys = table.keys.clone();
        let mut shared_keys = DeTable::new();
        for key in SharedSettings::KEYS {
            shared_keys.extend(own_keys.remove_entry(key));
        }
        let shared = SharedSettings::deserialize(deserializer(shared_keys, &table.place))?;
        let kind = kind_of(table, own_keys.remove("kind").as_ref())?;
        let settings = (kind.read)(deserializer(own_keys, &table.place))
            .map_err(|error| Mistake::from(error).also_expecting(&SharedSettings::KEYS))?;

        if shared.retries > Some(MOST_RETRIES) {
            return Err(Mistake::at(&table.place, "retries can be 10 at most"));
        }
        if let Some(contradiction) = settings.contradiction(&shared) {
            return Err(Mistake::at(&table.place, contradiction));
        }
        Ok(Self {
            name: table.name.clone(),
            shared,
            settings: ProbeSettings::Valid(settings),
        })
    }
}

fn kind_of(
    table: &Table,
    written: Option<&Spanned<DeValue>>,
) -> Result<&'static KindEntry, Mistake> {
    let names = || KINDS.iter().map(KindEntry::name);
    let listed = || names().collect::<Vec<_>>().join(", ");
    let Some(written) = written else {
        return kinds::of_built_in_probe(&table.name).ok_or_else(|| {
            let message = format!(
                "the probe `{}` needs a kind: one of {}",
                table.name,
                listed()
            );
            Mistake::at(&table.place, message)
        });
    };
    let name = written.get_ref().as_str().unwrap_or_default();
    kinds::by_name(name).ok_or_else(|| {
        let hint = did_you_mean(name, names());
        Mistake::at(
            &written.span(),
            format!("unknown kind: expected one of {}{hint}", listed()),
        )
    })
}

fn strings_in_lists(keys: &DeTable) -> Vec<String> {
    let lists = keys.values().filter_map(|value| value.get_ref().as_array());
    lists
        .flatten()
        .filter_map(|item| item.get_ref().as_str())
        .map(str::to_owned)
        .collect()
}

/// Gives the schema of the `probes` table: for each kind, its own keys with the shared ones.
pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let shared = SharedSettings::json_schema(generator).to_value();
    let shared_keys = shared["properties"]
        .as_object()
        .expect("the shared settings are a struct");
    let mut kinds = Vec::new();
    for kind in KINDS {
        let mut schema = (kind.schema)(generator).to_value();
        schema["properties"]["kind"] = json!({ "const": kind.name() });
        for (key, property) in shared_keys {
            schema["properties"][key] = property.clone();
        }
        kinds.push(schema);
    }
    schemars::json_schema!({ "type": "object", "additionalProperties": { "anyOf": kinds } })
}
