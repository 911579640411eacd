//! `auth.json` holds a pool of keys for each provider.

use std::path::Path;

use model::provider::KeySource;
use model::redact::find;
use model::secret::Secret;
use serde_json::Value;

use crate::loose_json::{self, items, text};

#[derive(Default)]
pub struct KeyPool {
    by_provider: Value,
}

impl KeyPool {
    /// The pool is one of several places for a key, so a file that cannot be used offers none.
    pub fn read(folder: &Path) -> Self {
        let auth = loose_json::read(&folder.join("auth.json"));
        Self {
            by_provider: auth["credential_pool"].clone(),
        }
    }

    pub fn secrets(&self) -> impl IntoIterator<Item = String> {
        find::in_json("", &self.by_provider)
    }

    pub fn key_for(&self, provider_id: &str) -> Option<KeySource> {
        let first = items(&self.by_provider[provider_id])
            .iter()
            .filter(|entry| was_added_by_hand(entry) && entry["auth_type"] != "oauth")
            .min_by_key(|entry| entry["priority"].as_i64())?;
        Some(KeySource::Found {
            value: Secret::new(text(&first["access_token"])?),
            source: "auth.json".into(),
        })
    }
}

/// Hermes also copies keys from `.env` and `config.yaml` into its pool, and there the originals
/// are the fresher.
fn was_added_by_hand(entry: &Value) -> bool {
    entry["source"]
        .as_str()
        .is_none_or(|source| source.starts_with("manual"))
}
