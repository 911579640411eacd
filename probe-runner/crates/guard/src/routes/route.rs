//! A route holds all that a call to one provider needs.

use std::net::SocketAddr;
use std::time::Duration;

use engine::config::Config;
use hyper::HeaderMap;
use model::address;
use model::finding::Failure;
use model::provider::{DEFAULT_PROVIDER_COOLDOWN, Provider};
use model::redact::find;
use model::secret::Secret;
use model::watch::{Aim, ProviderSite};
use probes::llm::{Endpoint, key_headers};
use probes::net::Destination;
use probes::resolve::aim_of_client;
use probes::resolve::{ProviderBase, Resolver};
use url::Url;

use super::hermes_use::HermesUse;
use super::limits::CallLimits;
use super::link::Link;
use super::shortcoming::{Part, Shortcoming};
use crate::wire::{self, Addressed, Caller, Credentials};

/// A provider has these, whether it is asked first or as a fallback.
pub struct Upstream {
    pub name: String,
    pub origin: String,
    pub limits: CallLimits,
    pub cooldown: Duration,
    pub link: Link,
}

pub struct Route {
    pub upstream: Upstream,
    pub fallbacks: Vec<Fallback>,
    /// The provider has a table, so that removing that ends its watches.
    pub is_configured: bool,
    written_address: String,
    base: ProviderBase,
}

pub struct Fallback {
    pub upstream: Upstream,
    pub endpoint: Endpoint,
    pub tokens_per_day: Option<u64>,
}

/// It makes routes, and notes what is wrong with those that still work.
pub struct RouteMaker<'a, 'config> {
    pub resolver: &'a mut Resolver<'config>,
    pub config: &'a Config,
    pub hermes: &'a HermesUse,
    pub own_address: SocketAddr,
    pub shortcomings: &'a mut Vec<Shortcoming>,
}

impl RouteMaker<'_, '_> {
    pub fn route(&mut self, name: &str) -> Result<Route, Failure> {
        let provider = self.resolver.provider_behind_guard(name)?;
        let base = self.resolver.resolve_base(&provider)?;
        let upstream = self.upstream(&provider, &base.destination.url)?;
        if let Err(failure) = &base.key {
            self.shortcomings
                .push(Shortcoming::new(Part::KeyOf(name.to_owned()), failure));
        }
        let mut fallbacks = Vec::new();
        for candidate in &provider.fallbacks {
            match self.fallback(candidate) {
                Ok(fallback) => fallbacks.push(fallback),
                Err(failure) => {
                    let part = Part::Fallback {
                        of: name.to_owned(),
                        name: candidate.name.clone(),
                    };
                    self.shortcomings.push(Shortcoming::new(part, failure));
                }
            }
        }
        Ok(Route {
            upstream,
            fallbacks,
            is_configured: self.config.providers.contains_key(name),
            written_address: provider.settings.base_url.unwrap_or_default(),
            base,
        })
    }

    fn fallback(&mut self, provider: &Provider) -> Result<Fallback, Failure> {
        let endpoint = self.resolver.resolve_provider(provider, None).endpoint?;
        Ok(Fallback {
            upstream: self.upstream(provider, &endpoint.destination.url)?,
            endpoint,
            tokens_per_day: provider.settings.guard.tokens_per_day.map(|count| count.0),
        })
    }

    fn upstream(&self, provider: &Provider, url: &Url) -> Result<Upstream, Failure> {
        let name = &provider.name;
        if address::is_local_port(url, self.own_address.port()) {
            return Err(Failure::config(format!(
                "the address of {name} is this guard's own; put its real one in [providers.{name}]"
            )));
        }
        let cooldown = provider.settings.cooldown;
        Ok(Upstream {
            name: name.clone(),
            origin: address::origin(url),
            limits: CallLimits::of(
                &provider.settings,
                &self.config.guard,
                self.hermes.watchdog_over(name),
            ),
            cooldown: cooldown.map_or(DEFAULT_PROVIDER_COOLDOWN, |cooldown| cooldown.0),
            link: Link::to(url),
        })
    }
}

impl Upstream {
    pub fn site(&self) -> ProviderSite {
        ProviderSite {
            name: self.name.clone(),
            origin: self.origin.clone(),
        }
    }
}

impl Route {
    pub fn aim_of(&self, model: &str) -> Aim {
        aim_of_client(self.upstream.site(), &self.written_address, model)
    }

    pub fn key_failure(&self) -> Option<&Failure> {
        self.base.key.as_ref().err()
    }

    pub fn identify(&self, headers: &HeaderMap, token: Option<&Secret>) -> Caller {
        let credentials = Credentials {
            token,
            key: self.key(),
            needs_key: !matches!(self.base.key, Ok(None)),
        };
        Caller::of(headers, credentials)
    }

    /// Gives the provider's own address for a request, with the headers that it is to get.
    pub fn destination(
        &self,
        addressed: &Addressed,
        headers: &HeaderMap,
        caller: Caller,
    ) -> Destination {
        let mut destination = self.base.destination.clone();
        if !caller.may_borrow_credentials() {
            forget_credentials(&mut destination.url);
        }
        destination.url = addressed.below(&destination.url);
        let mut sent = wire::for_provider(headers);
        if caller == Caller::Job {
            // The job may also have inherited a key that is meant for another provider.
            sent.retain(|(name, _)| !wire::KEY_HEADERS.contains(&name.as_str()));
            if let Some(key) = self.key() {
                sent.extend(key_headers(addressed.wire(), &destination, key));
            }
            sent.append(&mut destination.headers);
        }
        destination.headers = sent;
        destination
    }

    fn key(&self) -> Option<&Secret> {
        self.base.key.as_ref().ok()?.as_ref()
    }
}

impl Fallback {
    /// A credential may also hide in a header, in the address or in the body.
    pub fn may_hold_credentials(&self) -> bool {
        let Endpoint {
            destination,
            key,
            extra_body,
            ..
        } = &self.endpoint;
        let mut bare = destination.url.clone();
        forget_credentials(&mut bare);
        let mut fields = extra_body.iter();
        let has_secret_field = fields.any(|(name, value)| !find::in_json(name, value).is_empty());
        key.is_some()
            || !destination.headers.is_empty()
            || bare != destination.url
            || has_secret_field
    }

    /// Gives its address, with its own key and none of the caller's credentials.
    pub fn destination(&self, headers: &HeaderMap, request_id: &str) -> Destination {
        let mut destination = self.endpoint.destination_for(request_id);
        destination.headers.splice(..0, wire::for_fallback(headers));
        destination
    }
}

fn forget_credentials(url: &mut Url) {
    url.set_query(None);
    // These fail only for an address with no host, which has neither.
    let _ = url.set_password(None);
    let _ = url.set_username("");
}
