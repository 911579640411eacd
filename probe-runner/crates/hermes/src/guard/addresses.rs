//! A provider's address may be written in several places, and decides whether its calls meet a guard.

use std::net::SocketAddr;

use model::address;
use model::provider::Provider;
use model::values::ListenAddress;
use url::Url;

use crate::cron::job::CronJob;
use crate::cron::pin::Pin;
use crate::loose_json::text;
use crate::profile::Profile;
use crate::profile::guarded::GuardedProvider;
use crate::providers::{names, resolution, routes};
use crate::settings::Settings;

const MODEL_ADDRESS: &str = "/model/base_url";

pub fn guarded_url(guard: SocketAddr, provider_name: &str) -> String {
    let mut url =
        Url::parse(&format!("http://{guard}")).expect("a socket address is a host and a port");
    url.path_segments_mut()
        .expect("an HTTP address has a path")
        .push(provider_name);
    url.into()
}

/// Gives the places in `config.yaml` that hold this provider's address.
pub fn places_of(profile: &Profile, provider: &Provider) -> Vec<String> {
    let entry = names::custom_named(profile, &provider.name).filter(|_| provider.known.is_none());
    let mut places: Vec<_> = entry
        .iter()
        .map(|entry| entry.address_place.clone())
        .collect();
    let section = &profile.config_yaml["model"];
    if let Some(url) = text(&section["base_url"]) {
        let is_its_section = names::is_same(profile, section["provider"].as_str(), &provider.name);
        if is_its_section
            || provider
                .settings
                .base_url
                .as_deref()
                .is_some_and(|own| address::is_same_base(own, &url))
        {
            places.push(MODEL_ADDRESS.to_owned());
        }
    }
    places
}

/// Gives the variable that decides this provider's address, if one does.
pub fn variable_of(profile: &Profile, provider: &Provider) -> Option<&'static str> {
    match provider.known {
        Some(known) => known.url_variable,
        None => Some(resolution::CUSTOM_URL_VARIABLE)
            .filter(|name| provider.name == names::CUSTOM && profile.variables.get(name).is_some()),
    }
}

/// Finds the guard in front of a provider, as long as its address still leads there.
pub fn guard_of_provider<'a>(
    profile: &'a Profile,
    provider: &Provider,
) -> Option<&'a GuardedProvider> {
    let in_variable = variable_of(profile, provider).and_then(|name| profile.variables.get(name));
    let in_settings = || {
        text(
            profile
                .written_yaml
                .pointer(places_of(profile, provider).first()?)?,
        )
    };
    let guarded = profile.guarded.behind(&in_variable.or_else(in_settings)?)?;
    let real_url = profile.real_url(&guarded.guarded_url);
    provider
        .settings
        .base_url
        .as_deref()
        .is_some_and(|url| address::is_same_base(url, &real_url))
        .then_some(guarded)
}

/// Gives the guard that a job's calls meet.
pub fn guard_of(settings: &Settings, job: &CronJob) -> Option<SocketAddr> {
    let profile = &settings.profile;
    if job.is_script() {
        return None;
    }
    let provider = resolution::resolve(profile, &routes::of_job(profile, job)).ok()??;
    let guarded = match job.pin.route().base_url {
        Some(url) => profile.guarded.behind(&url),
        None => guard_of_provider(profile, &provider),
    };
    // The user may have done this by hand, or have lost our file.
    let usual = ListenAddress::USUAL.socket();
    let is_at_usual = || {
        provider
            .settings
            .base_url
            .as_deref()
            .is_some_and(|url| address::is_same_base(url, &guarded_url(usual, &provider.name)))
    };
    guarded
        .map(|guarded| guarded.guard)
        .or_else(|| is_at_usual().then_some(usual))
}

/// This also sees a provider that the user has pointed by hand at a guard on another port than the usual.
pub fn is_guarded(settings: &Settings, job: &CronJob, guard: SocketAddr) -> bool {
    let provider = settings.resolve(&settings.route_of(job)).ok().flatten();
    let url =
        provider.and_then(|provider| address::parse(provider.settings.base_url.as_deref()?).ok());
    guard_of(settings, job).is_some()
        || url.is_some_and(|url| address::is_local_port(&url, guard.port()))
}

/// Hermes blocks a job that pins another address than its provider has, and lets none pin loopback on a built-in one.
pub fn pin_behind(pin: &Pin, provider: &Provider, guarded_url: &str) -> Pin {
    pin.with_base_url(provider.known.is_none().then_some(guarded_url))
}

/// Gives a pin with the guard's address in place of a real one that has since gone behind it.
pub fn as_hermes_needs(profile: &Profile, pin: Pin) -> Pin {
    let provider = pin
        .route()
        .base_url
        .and_then(|_| resolution::resolve(profile, &routes::of_pin(profile, &pin)).ok()?);
    match provider.and_then(|provider| Some((guard_of_provider(profile, &provider)?, provider))) {
        Some((guarded, provider)) => pin_behind(&pin, &provider, &guarded.guarded_url),
        None => pin,
    }
}

pub fn with_real_address(profile: &Profile, pin: &Pin) -> Pin {
    match pin
        .base_url()
        .filter(|url| profile.guarded.behind(url).is_some())
    {
        Some(url) => pin.with_base_url(Some(&profile.real_url(url))),
        None => pin.clone(),
    }
}
