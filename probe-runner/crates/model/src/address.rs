//! An address is read, judged and shown without its secrets.

use url::{Host, Position, Url};

/// This error does not repeat the address, which may hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("it must start with http:// or https://")]
    NotHttp,
    #[error(transparent)]
    Malformed(url::ParseError),
}

/// Reads an `http` or `https` address.
pub fn parse(text: &str) -> Result<Url, AddressError> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => Err(AddressError::NotHttp),
        Err(error) => Err(AddressError::Malformed(error)),
    }
}

/// Reads the address of any service, such as a database.
pub fn parse_any(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(Url::has_host)
}

/// Shows an address without its password or query, which may hold secrets.
pub fn display(url: &Url) -> String {
    format!(
        "{}://{}",
        url.scheme(),
        &url[Position::BeforeHost..Position::AfterPath]
    )
}

/// The port is there only if it is not the scheme's own.
pub fn host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Says whether it leads to this port of this machine.
pub fn is_local_port(url: &Url, port: u16) -> bool {
    is_loopback(url) && url.port_or_known_default() == Some(port)
}

/// Says whether two base URLs differ by no more than a last slash.
pub fn is_same_base(one: &str, other: &str) -> bool {
    one.trim().trim_end_matches('/') == other.trim().trim_end_matches('/')
}

/// Gives the scheme, host and port, which are never secret.
pub fn origin(url: &Url) -> String {
    format!("{}://{}", url.scheme(), host_and_port(url))
}
