//! This decides which proxy an address goes through.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use url::Url;
use warden::sys::SystemProxy;

pub const ADDRESS_VARIABLES: [&str; 6] = [
    "https_proxy",
    "HTTPS_PROXY",
    "http_proxy",
    "HTTP_PROXY",
    "all_proxy",
    "ALL_PROXY",
];
pub const EXCEPTION_VARIABLES: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// The error does not repeat the address, since it may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error("the proxy must be an http, https, socks5 or socks5h address")]
    Unsupported,
    #[error("the proxy's address is not valid: {0}")]
    Invalid(url::ParseError),
}

/// Gives the proxy that the usual variables choose for `url`. As for Python, and so for most jobs, the system's
/// settings count only when none of the variables is set.
pub fn from_surroundings<'a>(
    url: &Url,
    variable: impl Fn(&str) -> Option<String>,
    system: impl FnOnce() -> &'a SystemProxy,
) -> Option<String> {
    let mut names = ADDRESS_VARIABLES.iter().chain(&EXCEPTION_VARIABLES);
    if names.all(|name| variable(name).is_none()) {
        return from_system(system(), url);
    }
    either_case(&format!("{}_proxy", url.scheme()), &variable)
        .or_else(|| either_case("all_proxy", &variable))
}

fn from_system(system: &SystemProxy, url: &Url) -> Option<String> {
    if system_excepts(system, url.host_str()?) {
        return None;
    }
    let web_proxy = if url.scheme() == "https" {
        &system.https
    } else {
        &system.http
    };
    if let Some(address) = web_proxy {
        return Some(format!("http://{address}"));
    }
    let address = system.socks.as_ref()?;
    Some(format!("socks5h://{address}"))
}

fn system_excepts(system: &SystemProxy, host: &str) -> bool {
    if system.excepts_simple_names && !host.contains('.') {
        return true;
    }
    system.exceptions.iter().any(|rule| rule_covers(rule, host))
}

/// A rule is a pattern for names, or a network with the length of its prefix.
fn rule_covers(rule: &str, host: &str) -> bool {
    let Some((network, bits)) = rule.split_once('/') else {
        let pattern = glob::Pattern::new(&rule.trim().to_lowercase());
        return pattern.is_ok_and(|pattern| pattern.matches(host));
    };
    // macOS leaves a network's trailing zeros out.
    let dots = network.matches('.').count();
    let zeros = ".0".repeat(3usize.saturating_sub(dots));
    let network = format!("{}{zeros}/{}", network.trim(), bits.trim());
    is_in_no_proxy_list(network, &format!("http://{host}"))
}

/// Says whether `no_proxy` names this host.
pub fn is_excepted(url: &Url, variable: impl Fn(&str) -> Option<String>) -> bool {
    let Some(exceptions) = either_case("no_proxy", variable) else {
        return false;
    };
    is_in_no_proxy_list(exceptions, &url.origin().ascii_serialization())
}

fn is_in_no_proxy_list(list: String, origin: &str) -> bool {
    let matcher = Matcher::builder()
        .all("http://proxy")
        .no(list)
        .build_lossy();
    origin
        .parse()
        .is_ok_and(|origin| matcher.intercept(&origin).is_none())
}

fn either_case(name: &str, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    variable(name).or_else(|| variable(&name.to_ascii_uppercase()))
}

/// An address with no scheme is that of an HTTP proxy.
pub fn parse(text: &str) -> Result<Url, ProxyError> {
    let parsed = if text.contains("://") {
        Url::parse(text)
    } else {
        Url::parse(&format!("http://{text}"))
    };
    let url = parsed.map_err(ProxyError::Invalid)?;
    let has_known_scheme = matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h");
    if !has_known_scheme || !url.has_host() {
        return Err(ProxyError::Unsupported);
    }
    Ok(url)
}

/// Plain HTTP is handed to an HTTP proxy whole; everything else is tunnelled.
pub(super) fn forwards(proxy: &Url, url: &Url) -> bool {
    url.scheme() == "http" && proxy.scheme().starts_with("http")
}

/// Gives the user and the password in an address.
pub fn credentials(url: &Url) -> Option<(String, String)> {
    let user = percent_decoded(url.username());
    let password = percent_decoded(url.password().unwrap_or_default());
    if user.is_empty() && password.is_empty() {
        return None;
    }
    Some((user, password))
}

fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Encodes the credentials in an address as a header would carry them.
pub fn basic_credentials(url: &Url) -> Option<String> {
    let (user, password) = credentials(url)?;
    Some(BASE64_STANDARD.encode(format!("{user}:{password}")))
}

pub(super) fn basic_authorization(url: &Url) -> Option<String> {
    basic_credentials(url).map(|credentials| format!("Basic {credentials}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_proxy_is_followed_as_jobs_follow_it() {
        let system = SystemProxy {
            https: Some("127.0.0.1:7890".into()),
            socks: Some("127.0.0.1:7891".into()),
            exceptions: vec!["*.local".into(), "169.254/16".into(), "Inner.test".into()],
            excepts_simple_names: true,
            ..SystemProxy::default()
        };
        for (url, variable, proxy) in [
            ("https://api.test", "", Some("http://127.0.0.1:7890")),
            ("http://api.test", "", Some("socks5h://127.0.0.1:7891")),
            ("https://169.253.0.1", "", Some("http://127.0.0.1:7890")),
            ("https://169.254.0.1", "", None),
            ("https://printer.local", "", None),
            ("https://inner.test", "", None),
            ("https://intranet", "", None),
            ("https://api.test", "HTTPS_PROXY", Some("from-variable")),
            ("https://api.test", "http_proxy", None),
        ] {
            let lookup = |name: &str| (name == variable).then(|| "from-variable".to_owned());
            let chosen = from_surroundings(&url.parse().unwrap(), lookup, || &system);
            assert_eq!(chosen.as_deref(), proxy, "{url}");
        }
    }
}
