//! Probes reach servers over HTTP and TLS, directly or through a proxy.

mod authority;
mod certificates;
mod http;
mod proxies;
