//! Addresses, with their proxies, headers and secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use model::finding::Failure;
use model::redact::find;
use model::variables::Variables;
use probes::net::{Destination, proxy};
use url::{Position, Url};

use super::Planner;

static SYSTEM_PROXY: LazyLock<warden::sys::SystemProxy> = LazyLock::new(warden::sys::system_proxy);

impl Planner<'_> {
    /// `key` is the setting's name, for errors.
    pub fn url(&mut self, key: &str, text: &str) -> Result<Url, Failure> {
        let address = self.expand_address(text)?;
        self.parse_address(key, &address)
    }

    fn parse_address(&mut self, key: &str, address: &str) -> Result<Url, Failure> {
        let url = model::address::parse(address)
            .map_err(|cause| Failure::config(format!("{key} is not a valid address: {cause}")))?;
        self.note_secrets_in(&url);
        Ok(url)
    }

    /// `proxy` is the nearest setting below the top of the configuration, and `variables` may hold a proxy of their own.
    pub fn destination(
        &mut self,
        url: Url,
        headers: &BTreeMap<String, String>,
        proxy: Option<&str>,
        ca_file: Option<PathBuf>,
        variables: Option<&Variables>,
    ) -> Result<Destination, Failure> {
        let variable = |name: &str| {
            variables
                .and_then(|own| own.in_file(name).map(str::to_owned))
                .or_else(|| self.variables.get(name))
        };
        let proxy = match proxy.or(self.config.proxy.as_deref()).unwrap_or("env") {
            _ if model::address::is_loopback(&url) || proxy::is_excepted(&url, variable) => None,
            "none" => None,
            "env" => proxy::from_surroundings(&url, variable, || &SYSTEM_PROXY),
            address if address.contains([':', '$']) => Some(self.expand(address)?),
            _ => return Err(Failure::config("proxy must be \"env\", \"none\" or a URL")),
        };
        let proxy = proxy
            .as_deref()
            .map(proxy::parse)
            .transpose()
            .map_err(Failure::config)?;
        proxy.iter().for_each(|proxy| self.note_secrets_in(proxy));
        Ok(Destination {
            url,
            headers: self
                .expand_values(headers)?
                .into_iter()
                .map(|(name, value)| (name, model::secret::Secret::new(value)))
                .collect(),
            proxy,
            ca_file,
        })
    }

    /// An address whose very path is the secret, as a webhook's is.
    pub fn secret_destination(
        &mut self,
        key: &str,
        text: &str,
        headers: &BTreeMap<String, String>,
    ) -> Result<Destination, Failure> {
        let address = self.expand(text)?;
        let url = self.parse_address(key, &address)?;
        let after_host = &url[Position::BeforePath..];
        self.redactor.extend([address.trim(), url.as_str()]);
        self.redactor.extend(find::parts_of_address(after_host));
        self.destination(url, headers, None, None, None)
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
        for (name, value) in url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.split_once('='))
        {
            // Azure calls its keys `code`.
            self.redactor.extend(find::in_value(
                if name == "code" { "credential" } else { name },
                value,
            ));
        }
    }
}
