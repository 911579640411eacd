//! A destination says where a request goes, and how it gets there.

use std::fmt;
use std::path::PathBuf;

use model::address;
use model::secret::Secret;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Serialize, Deserialize)]
pub struct Destination {
    pub url: Url,
    /// Later entries replace earlier ones of the same name.
    pub headers: Vec<(String, Secret)>,
    pub proxy: Option<Url>,
    pub ca_file: Option<PathBuf>,
}

impl Destination {
    pub fn display_proxy(&self) -> String {
        match &self.proxy {
            Some(proxy) => address::display(proxy),
            None => "none".to_owned(),
        }
    }
}

/// Only the origin of an address is shown, because a webhook keeps its secret in the path.
impl fmt::Debug for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Destination")
            .field("url", &origin(&self.url))
            .field("headers", &self.headers)
            .field("proxy", &self.proxy.as_ref().map(origin))
            .field("ca_file", &self.ca_file)
            .finish()
    }
}

fn origin(url: &Url) -> String {
    format!("{}://{}", url.scheme(), address::host_and_port(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debugging_shows_the_hosts_and_no_secret() {
        let url = "https://hidden:hidden@hooks.test/hidden?key=hidden#hidden";
        let proxy = "socks5://hidden:hidden@proxy.test:1080";
        let destination = Destination {
            url: url.parse().unwrap(),
            headers: vec![("authorization".to_owned(), Secret::new("hidden"))],
            proxy: Some(proxy.parse().unwrap()),
            ca_file: None,
        };
        let shown = format!("{destination:?}");
        assert!(shown.contains("https://hooks.test"), "{shown}");
        assert!(shown.contains("socks5://proxy.test:1080"), "{shown}");
        assert!(!shown.contains("hidden"), "{shown}");
    }
}
