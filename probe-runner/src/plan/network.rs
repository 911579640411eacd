//! Addresses, with their proxies, headers and secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use probes::Finding;
use probes::net::{self, Destination, proxy};
use url::Url;

use super::Planner;
use crate::config::{Variables, looks_secret};

impl Planner<'_> {
    /// `key` is the setting's name, for errors.
    pub fn url(&mut self, key: &str, text: &str) -> Result<Url, Finding> {
        let url = net::parse_url(&self.expand(text)?)
            .map_err(|cause| Finding::config(format!("{key} is not a valid address: {cause}")))?;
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
    ) -> Result<Destination, Finding> {
        let variable = |name: &str| {
            variables.and_then(|own| own.in_file(name).map(str::to_owned)).or_else(|| self.variables.get(name))
        };
        let proxy = match proxy.or(self.config.proxy.as_deref()).unwrap_or("env") {
            _ if proxy::is_loopback(&url) || proxy::is_excepted(&url, variable) => None,
            "none" => None,
            "env" => proxy::from_variables(&url, variable),
            address if address.contains([':', '$']) => Some(self.expand(address)?),
            other => {
                return Err(Finding::config(format!("proxy is {other:?}, but must be \"env\", \"none\" or a URL")));
            }
        };
        let proxy = proxy.as_deref().map(proxy::parse).transpose().map_err(Finding::config)?;
        proxy.iter().for_each(|proxy| self.note_secrets_in(proxy));
        Ok(Destination { url, headers: self.expand_values(headers)?, proxy, ca_file })
    }

    /// An address whose very path is the secret, as a webhook's is.
    pub fn secret_destination(
        &mut self,
        key: &str,
        text: &str,
        headers: &BTreeMap<String, String>,
    ) -> Result<Destination, Finding> {
        let url = self.url(key, text)?;
        url.path().split('/').filter(|segment| segment.len() >= 12).for_each(|segment| self.redactor.add(segment));
        self.destination(url, headers, None, None, None)
    }

    fn note_secrets_in(&mut self, url: &Url) {
        let password = proxy::credentials(url).map(|(_, password)| password);
        let parameters = url.query_pairs().filter(|(name, _)| looks_secret(name)).map(|(_, value)| value.into_owned());
        password
            .into_iter()
            .chain(proxy::basic_credentials(url))
            .chain(parameters)
            .for_each(|secret| self.redactor.add(&secret));
    }
}
