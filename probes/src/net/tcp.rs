//! A host's name is looked up, and then one of its addresses is connected to.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Instant;

use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use model::finding::Failure;
use model::phase::Phase;
use model::reason::Reason;
use model::text::errors;
use tower_service::Service;
use url::Url;

use super::connection::Connection;
use super::prepared::Prepared;
use super::route;
use crate::reporter::Reporter;

/// SOCKS is the only scheme here whose port the `url` crate does not know.
const SOCKS_PORT: u16 = 1080;

pub async fn connect(url: &Url, reporter: &Reporter) -> Result<Connection, Failure> {
    let addresses = look_up(url, reporter).await?;
    reporter.phase(Phase::Connecting);
    let started = Instant::now();
    // The connector tries IPv4 and IPv6 side by side.
    let mut connector = HttpConnector::new_with_resolver(Prepared::new(addresses.into_iter()));
    connector.set_nodelay(true);
    let socket = connector
        .call(socket_uri(url)?)
        .await
        .map_err(|error| cannot_connect(url, &error))?;
    reporter.time_since("connect_ms", started);
    Ok(Box::new(socket.into_inner()))
}

async fn look_up(url: &Url, reporter: &Reporter) -> Result<Vec<SocketAddr>, Failure> {
    reporter.phase(Phase::LookingUpHost);
    let started = Instant::now();
    let addresses = addresses_of(url).await.map_err(|error| {
        let summary = format!("cannot look up {}: {error}", socket_name(url));
        Failure::new(route::reason_for_unreachable_host(), summary)
    })?;
    reporter.time_since("dns_ms", started);
    Ok(addresses)
}

/// The system's resolver blocks, so a name is looked up on another thread.
async fn addresses_of(url: &Url) -> io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host(socket_name(url)).await?.collect())
}

fn cannot_connect(url: &Url, error: &(dyn Error + 'static)) -> Failure {
    let reason = if errors::chain(error).any(means_unreachable) {
        route::reason_for_unreachable_host()
    } else {
        Reason::Connect
    };
    let cause = errors::chain(error).last().unwrap_or(error);
    let summary = format!("cannot connect to {}: {cause}", socket_name(url));
    Failure::new(reason, summary)
}

fn means_unreachable(error: &(dyn Error + 'static)) -> bool {
    let Some(error) = error.downcast_ref::<io::Error>() else {
        return false;
    };
    matches!(
        error.kind(),
        ErrorKind::NetworkUnreachable
            | ErrorKind::NetworkDown
            | ErrorKind::HostUnreachable
            | ErrorKind::AddrNotAvailable
    )
}

pub fn socket_name(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or(SOCKS_PORT);
    format!("{host}:{port}")
}

/// The connectors take a host and a port in this form.
pub fn socket_uri(url: &Url) -> Result<Uri, Failure> {
    let name = socket_name(url);
    format!("http://{name}")
        .parse()
        .map_err(|error| Failure::config(format!("bad address {name}: {error}")))
}
