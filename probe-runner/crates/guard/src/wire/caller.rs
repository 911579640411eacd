//! The guard lends a key only to a caller that has shown one.

use hyper::HeaderMap;
use hyper::header::{HOST, ORIGIN};
use model::address;
use model::secret::Secret;
use subtle::ConstantTimeEq;

pub const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// It is the job that we run, and has shown the token that stands for the key.
    Job,
    KeyHolder,
    /// The provider has no key to show, so everybody counts.
    Anyone,
    /// It has not shown the provider's key.
    Stranger,
}

/// This is what a caller may show.
#[derive(Clone, Copy)]
pub struct Credentials<'a> {
    pub token: Option<&'a Secret>,
    pub key: Option<&'a Secret>,
    /// This is so even if the key could not be read, in which case nobody can show it.
    pub needs_key: bool,
}

impl Caller {
    pub fn of(headers: &HeaderMap, credentials: Credentials) -> Self {
        let has_shown =
            |secret: Option<&Secret>| secret.is_some_and(|secret| shows(headers, secret));
        if has_shown(credentials.token) {
            Self::Job
        } else if has_shown(credentials.key) {
            Self::KeyHolder
        } else if credentials.needs_key {
            Self::Stranger
        } else {
            Self::Anyone
        }
    }

    pub fn may_borrow_credentials(self) -> bool {
        matches!(self, Self::Job | Self::KeyHolder)
    }
}

fn shows(headers: &HeaderMap, secret: &Secret) -> bool {
    let values = KEY_HEADERS.iter().filter_map(|name| headers.get(*name));
    let mut shown = values.filter_map(|value| value.to_str().ok()?.split_whitespace().next_back());
    shown.any(|word| word.as_bytes().ct_eq(secret.expose().as_bytes()).into())
}

/// A web page can make a browser call loopback, either directly or under a name of its own that resolves there.
pub fn is_from_this_machine(headers: &HeaderMap) -> bool {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    let url = host.and_then(|host| format!("http://{host}").parse().ok());
    !headers.contains_key(ORIGIN) && url.as_ref().is_some_and(address::is_loopback)
}
