//! A proxy is asked for a tunnel, in SOCKS or with HTTP's `CONNECT`.

use std::error::Error;

use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use model::finding::Failure;
use model::reason::Reason;
use model::text::errors;
use tower_service::Service;
use url::Url;

use super::connection::Connection;
use super::prepared::Prepared;
use super::proxy;
use super::tcp::{socket_name, socket_uri};

/// Turns a connection to the proxy into one to the target.
pub async fn open(to_proxy: Connection, proxy: &Url, target: &Url) -> Result<Connection, Failure> {
    let target_uri = socket_uri(target)?;
    let proxy_uri = socket_uri(proxy)?;
    let to_proxy = Prepared::new(TokioIo::new(to_proxy));
    let to_target = if proxy.scheme().starts_with("socks") {
        let mut socks = SocksV5::new(proxy_uri, to_proxy).local_dns(false);
        if let Some((user, password)) = proxy::credentials(proxy) {
            socks = socks.with_auth(user, password);
        }
        let opened = socks.call(target_uri).await;
        opened.map_err(|error| refused(proxy, target, &error))?
    } else {
        let mut tunnel = Tunnel::new(proxy_uri, to_proxy);
        if let Some(authorization) = proxy::basic_authorization(proxy)
            && let Ok(header) = HeaderValue::try_from(authorization)
        {
            tunnel = tunnel.with_auth(header);
        }
        let opened = tunnel.call(target_uri).await;
        opened.map_err(|error| refused(proxy, target, &error))?
    };
    Ok(to_target.into_inner())
}

fn refused(proxy: &Url, target: &Url, error: &(dyn Error + 'static)) -> Failure {
    let cause = errors::with_causes(error);
    // The library's error types are private, so only its words can tell a bad password.
    let reason = if cause.contains("auth") || cause.contains("credentials") {
        Reason::Config
    } else {
        Reason::Connect
    };
    let proxy = socket_name(proxy);
    let target = socket_name(target);
    let summary = format!("the proxy {proxy} did not reach {target}: {cause}");
    Failure::new(reason, summary)
}
