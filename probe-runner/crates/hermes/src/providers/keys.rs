//! Hermes looks for a key in several places, in an order that depends on the provider.

use model::address;
use model::provider::known::{self, Known};
use model::provider::{KeySource, Provider};
use model::secret::Secret;

use super::names;
use crate::profile::Profile;
use crate::profile::entries::{CustomProvider, KeyFields, PreferredKey};

const SHORTEST_KEY: usize = 4;
const PLACEHOLDERS: [&str; 10] = [
    "changeme",
    "your_api_key",
    "your_api_key_here",
    "your-api-key",
    "placeholder",
    "example",
    "dummy",
    "null",
    "none",
    "no-key-required",
];

/// A server on this machine needs no key.
pub fn has_key(profile: &Profile, provider: &Provider) -> bool {
    match &provider.key {
        KeySource::Variables(names) => in_variables(profile, names).is_some(),
        KeySource::None => is_on_loopback(provider),
        KeySource::File(_) | KeySource::Found { .. } => true,
    }
}

pub fn is_only_in_environment(profile: &Profile, provider: &Provider) -> bool {
    let KeySource::Variables(names) = &provider.key else {
        return false;
    };
    let is_in_file = names
        .iter()
        .any(|name| profile.variables.in_file(name).is_some());
    has_key(profile, provider) && !is_in_file
}

/// Lists the ids of the built-in providers for which this profile has a key.
pub fn built_in_with_keys(profile: &Profile) -> impl Iterator<Item = &'static str> {
    known::PROVIDERS
        .iter()
        .filter(|known| is_saved(profile, known))
        .filter_map(names::built_in_id)
}

pub fn of_custom(profile: &Profile, custom: &CustomProvider) -> KeySource {
    profile
        .key_pool
        .key_for(&names::prefixed(custom))
        .or_else(|| of_entry(profile, &custom.key))
        .or_else(|| by_vendor(profile, custom.base_url.as_deref()?))
        .unwrap_or_default()
}

/// Says whether Hermes finds this provider's key only by its host.
pub fn depends_on_host(profile: &Profile, provider: &Provider) -> bool {
    let by_host = provider
        .settings
        .base_url
        .as_deref()
        .and_then(|url| by_vendor(profile, url));
    let fields = match names::custom_named(profile, &provider.name) {
        Some(custom) if profile.key_pool.key_for(&names::prefixed(custom)).is_some() => {
            return false;
        }
        Some(custom) => &custom.key,
        None => &profile.defaults.key,
    };
    provider.known.is_none() && by_host.is_some() && of_entry(profile, fields).is_none()
}

pub fn of_entry(profile: &Profile, fields: &KeyFields) -> Option<KeySource> {
    let named = fields.variable.as_deref();
    let Some(inline) = fields.inline.as_deref().filter(|key| is_usable(key)) else {
        return named.map(variable);
    };
    if let Some(unset) = unset_reference(inline) {
        return Some(variable(named.unwrap_or(unset)));
    }
    if let Some(name) = named
        && fields.preferred == PreferredKey::Variable
        && in_variables(profile, &[name]).is_some()
    {
        return Some(variable(name));
    }
    Some(KeySource::Found {
        value: Secret::new(inline.to_owned()),
        source: "api_key in config.yaml".into(),
    })
}

/// Gives the first usable key that one of these variables holds.
pub fn in_variables(profile: &Profile, names: &[impl AsRef<str>]) -> Option<String> {
    names
        .iter()
        .filter_map(|name| profile.variables.get(name.as_ref()))
        .find(|key| is_usable(key))
}

/// Says whether the profile's own files hold a key for this built-in provider.
fn is_saved(profile: &Profile, known: &Known) -> bool {
    let Some(id) = names::built_in_id(known) else {
        return false;
    };
    let is_in_env_file = known
        .key_variables
        .iter()
        .filter_map(|name| profile.variables.in_file(name))
        .any(is_usable);
    is_in_env_file || profile.key_pool.key_for(id).is_some()
}

/// For `api.my-vendor.com`, Hermes tries `MY_VENDOR_API_KEY`.
fn by_vendor(profile: &Profile, base_url: &str) -> Option<KeySource> {
    let url = address::parse(base_url).ok()?;
    let vendor = url.domain()?.rsplit('.').nth(1)?;
    let name = format!("{}_API_KEY", vendor.to_uppercase().replace('-', "_"));
    let is_set = in_variables(profile, &[&name]).is_some();
    is_set.then(|| variable(&name))
}

/// An unset `${VAR}` is left as it was written, so it still names its variable.
fn unset_reference(key: &str) -> Option<&str> {
    key.strip_circumfix("${", "}")
}

fn variable(name: &str) -> KeySource {
    KeySource::Variables(vec![name.to_owned()])
}

fn is_usable(key: &str) -> bool {
    key.len() >= SHORTEST_KEY && !PLACEHOLDERS.contains(&key.to_lowercase().as_str())
}

fn is_on_loopback(provider: &Provider) -> bool {
    let Some(base_url) = &provider.settings.base_url else {
        return false;
    };
    address::parse(base_url).is_ok_and(|url| address::is_loopback(&url))
}
