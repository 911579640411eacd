//! The keys of a `[providers.NAME]` table must agree with each other, and with the tables of its fallbacks.

use std::collections::BTreeMap;

use model::provider::ProviderSettings;
use model::text::suggest::did_you_mean;
use toml::Spanned;

use super::mistake::Mistake;
use super::table::Table;

pub type Providers = BTreeMap<String, ProviderSettings>;

/// `all` must hold the provider that was read from `table`.
pub fn contradiction(table: &Table, all: &Providers) -> Option<Mistake> {
    let provider = &all[&table.name];
    if provider.api_key_env.is_some() && provider.api_key_file.is_some() {
        let message = "set api_key_env or api_key_file, not both";
        return Some(Mistake::at(&table.place, message));
    }
    provider
        .fallback
        .iter()
        .find_map(|fallback| mistake_in_fallback(fallback, &table.name, all))
}

fn mistake_in_fallback(
    fallback: &Spanned<String>,
    owner: &str,
    all: &Providers,
) -> Option<Mistake> {
    let name = fallback.get_ref();
    let place = fallback.span();
    let Some(settings) = all.get(name) else {
        let hint = did_you_mean(name, all.keys().map(String::as_str));
        let message =
            format!("the fallback `{name}` needs a [providers.{name}] table with a model{hint}");
        return Some(Mistake::at(&place, message));
    };
    if name == owner {
        return Some(Mistake::at(&place, "a provider cannot be its own fallback"));
    }
    // If its own table has a mistake, the model may be there and unread.
    if settings.model.is_none() && settings.mistake.is_none() {
        let message = format!("the fallback `{name}` has no model");
        return Some(Mistake::at(&place, message));
    }
    None
}
