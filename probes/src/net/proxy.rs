//! Which proxy an address goes through.

use base64::Engine;
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use url::Url;
use warden::sys::SystemProxy;

pub const VARIABLES: [&str; 8] = [
    "https_proxy",
    "HTTPS_PROXY",
    "http_proxy",
    "HTTP_PROXY",
    "all_proxy",
    "ALL_PROXY",
    "no_proxy",
    "NO_PROXY",
];

/// The proxy that the usual variables choose for `url`. As for Python, and so for most jobs, the system's settings
/// count only when none of the variables is set.
pub fn from_surroundings<'a>(
    url: &Url,
    variable: impl Fn(&str) -> Option<String>,
    system: impl FnOnce() -> &'a SystemProxy,
) -> Option<String> {
    if VARIABLES.iter().all(|name| variable(name).is_none()) {
        return from_system(system(), url);
    }
    either_case(&format!("{}_proxy", url.scheme()), &variable)
        .or_else(|| either_case("all_proxy", &variable))
}

fn excepts(rule: &str, host: &str) -> bool {
    let Some((network, bits)) = rule.split_once('/') else {
        return glob::Pattern::new(&rule.trim().to_lowercase())
            .is_ok_and(|pattern| pattern.matches(host));
    };
    // macOS leaves a network's trailing zeros out.
    let zeros = ".0".repeat(3usize.saturating_sub(network.matches('.').count()));
    let network = format!("{}{zeros}/{}", network.trim(), bits.trim());
    is_in_no_proxy_list(network, &format!("http://{host}"))
}

/// Whether `no_proxy` names this host.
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

/// The error does not repeat the address, since it may hold a password.
pub fn parse(text: &str) -> Result<Url, String> {
    let text = if text.contains("://") {
        text.to_owned()
    } else {
        format!("http://{text}")
    };
    match Url::parse(&text) {
        Ok(url)
            if matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h")
                && url.has_host() =>
        {
            Ok(url)
        }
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
    let (user, password) = (
        decode(url.username()),
        decode(url.password().unwrap_or_default()),
    );
    (!user.is_empty() || !password.is_empty()).then_some((user, password))
}

pub fn basic_credentials(url: &Url) -> Option<String> {
    credentials(url).map(|(user, password)| {
        base64::prelude::BASE64_STANDARD.encode(format!("{user}:{password}"))
    })
}

fn from_system(system: &SystemProxy, url: &Url) -> Option<String> {
    let host = url.host_str()?;
    if (system.excepts_simple_names && !host.contains('.'))
        || system.exceptions.iter().any(|rule| excepts(rule, host))
    {
        return None;
    }
    let web = if url.scheme() == "https" {
        &system.https
    } else {
        &system.http
    };
    let socks = || {
        system
            .socks
            .as_ref()
            .map(|address| format!("socks5h://{address}"))
    };
    web.as_ref()
        .map(|address| format!("http://{address}"))
        .or_else(socks)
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
            assert_eq!(
                from_surroundings(&url.parse().unwrap(), lookup, || &system).as_deref(),
                proxy,
                "{url}"
            );
        }
    }
}
