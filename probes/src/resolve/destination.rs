//! An address gets its proxy and its headers here, and gives up its secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use model::address;
use model::finding::Failure;
use model::redact::find;
use model::secret::Secret;
use model::variables::Variables;
use url::{Position, Url};
use warden::sys::{self, SystemProxy};

use super::resolver::Resolver;
use crate::net::{Destination, proxy};

static SYSTEM_PROXY: LazyLock<SystemProxy> = LazyLock::new(sys::system_proxy);

/// This is what a probe or a provider says about how its address is reached.
#[derive(Default)]
pub struct Access<'a> {
    /// This replaces the proxy at the top of the configuration.
    pub proxy: Option<&'a str>,
    pub ca_file: Option<PathBuf>,
    /// Hermes's own file may hold a proxy.
    pub variables: Option<&'a Variables>,
}

impl Resolver<'_> {
    /// `key` is the setting's name, for errors.
    pub fn url(&mut self, key: &str, text: &str) -> Result<Url, Failure> {
        let address = self.expand_address(text)?;
        self.parse_address(key, &address)
    }

    pub fn destination(
        &mut self,
        url: Url,
        headers: &BTreeMap<String, String>,
        access: Access,
    ) -> Result<Destination, Failure> {
        let proxy = self.proxy_for(&url, &access)?;
        let headers = self.expand_table(headers)?;
        let headers = headers
            .into_iter()
            .map(|(name, value)| (name, Secret::new(value)))
            .collect();
        Ok(Destination {
            url,
            headers,
            proxy,
            ca_file: access.ca_file,
        })
    }

    /// This is for an address whose very path is the secret, as a webhook's is.
    pub fn secret_destination(
        &mut self,
        key: &str,
        text: &str,
        headers: &BTreeMap<String, String>,
    ) -> Result<Destination, Failure> {
        let address = self.expand(text)?;
        let url = self.parse_address(key, &address)?;
        self.redactor.extend([address.trim(), url.as_str()]);
        self.redactor
            .extend(find::parts_of_address(&url[Position::BeforePath..]));
        self.destination(url, headers, Access::default())
    }

    fn parse_address(&mut self, key: &str, text: &str) -> Result<Url, Failure> {
        let url = address::parse(text)
            .map_err(|cause| Failure::config(format!("{key} is not a valid address: {cause}")))?;
        self.note_secrets_in(&url);
        Ok(url)
    }

    fn proxy_for(&mut self, url: &Url, access: &Access) -> Result<Option<Url>, Failure> {
        let variables = self.variables();
        let variable = |name: &str| {
            let own = access.variables.and_then(|own| own.in_file(name));
            own.map(str::to_owned).or_else(|| variables.get(name))
        };
        if address::is_loopback(url) || proxy::is_excepted(url, variable) {
            return Ok(None);
        }
        let chosen = match access.proxy.or(self.sources.proxy).unwrap_or("env") {
            "none" => None,
            "env" => proxy::from_surroundings(url, variable, || &SYSTEM_PROXY),
            address if address.contains([':', '$']) => Some(self.expand(address)?),
            _ => return Err(Failure::config("proxy must be \"env\", \"none\" or a URL")),
        };
        let Some(chosen) = chosen else {
            return Ok(None);
        };
        let proxy = proxy::parse(&chosen).map_err(|error| Failure::config(error.to_string()))?;
        self.note_secrets_in(&proxy);
        Ok(Some(proxy))
    }

    fn note_secrets_in(&mut self, url: &Url) {
        if let Some((user, password)) = proxy::credentials(url) {
            // A token is often given as the user, with no password.
            self.redactor.add(if password.is_empty() {
                &user
            } else {
                &password
            });
        }
        self.redactor.extend(proxy::basic_credentials(url));
        let query = url.query().unwrap_or_default();
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            // Azure calls its keys `code`.
            let name = if name == "code" { "credential" } else { name };
            self.redactor.extend(find::in_value(name, value));
        }
    }
}
