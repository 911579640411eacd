//! Which proxy an address goes through.

use base64::Engine;
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

pub const VARIABLES: [&str; 8] =
    ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"];

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// The proxy that the usual variables choose for `url`.
pub fn from_variables(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    either_case(&format!("{}_proxy", url.scheme()), &variable).or_else(|| either_case("all_proxy", &variable))
}

/// Whether `no_proxy` names this host.
pub fn is_excepted(url: &Url, variable: impl Fn(&str) -> Option<String>) -> bool {
    let Some(exceptions) = either_case("no_proxy", variable) else { return false };
    let matcher = Matcher::builder().all("http://proxy").no(exceptions).build_lossy();
    url.origin().ascii_serialization().parse().is_ok_and(|origin| matcher.intercept(&origin).is_none())
}

fn either_case(name: &str, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    variable(name).or_else(|| variable(&name.to_ascii_uppercase()))
}

/// The error does not repeat the address, since it may hold a password.
pub fn parse(text: &str) -> Result<Url, String> {
    let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") && url.has_host() => Ok(url),
        Ok(_) => Err("the proxy must be an http, https, socks5 or socks5h address".into()),
        Err(error) => Err(format!("the proxy's address is not valid: {error}")),
    }
}

/// Plain HTTP is handed to an HTTP proxy whole; everything else is tunnelled.
pub(super) fn forwards(proxy: &Url, url: &Url) -> bool {
    url.scheme() == "http" && proxy.scheme().starts_with("http")
}

pub fn credentials(url: &Url) -> Option<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
    (!user.is_empty() || !password.is_empty()).then_some((user, password))
}

pub fn basic_credentials(url: &Url) -> Option<String> {
    credentials(url).map(|(user, password)| base64::prelude::BASE64_STANDARD.encode(format!("{user}:{password}")))
}
