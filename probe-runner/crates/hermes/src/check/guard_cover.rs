//! The caller knows this about its guard, whether or not that runs.

use std::collections::BTreeSet;
use std::net::SocketAddr;

pub struct GuardCover {
    pub address: SocketAddr,
    /// It has a fallback for the chat calls to these.
    pub providers_with_fallback: BTreeSet<String>,
}
