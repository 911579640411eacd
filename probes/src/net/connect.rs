//! A connection is built in layers: TCP, then the proxy, then TLS.

use model::finding::Failure;
use model::phase::Phase;
use model::reason::Reason;
use url::Url;

use super::connection::Connection;
use super::destination::Destination;
use super::tls::Trust;
use super::{proxy, tcp, tls, tunnel};
use crate::reporter::Reporter;

pub async fn open(
    destination: &Destination,
    trust: &Trust,
    reporter: &Reporter,
) -> Result<Connection, Failure> {
    let url = &destination.url;
    let connection = match &destination.proxy {
        None => tcp::connect(url, reporter).await?,
        Some(proxy) => through_proxy(proxy, destination, trust, reporter).await?,
    };
    secure_if_https(connection, url, destination, trust, reporter).await
}

async fn through_proxy(
    proxy: &Url,
    destination: &Destination,
    trust: &Trust,
    reporter: &Reporter,
) -> Result<Connection, Failure> {
    let connection = tcp::connect(proxy, reporter)
        .await
        .map_err(|failure| unreachable_proxy(&failure))?;
    let connection = secure_if_https(connection, proxy, destination, trust, reporter).await?;
    if proxy::forwards(proxy, &destination.url) {
        return Ok(connection);
    }
    reporter.phase(Phase::ConnectingThroughProxy);
    tunnel::open(connection, proxy, &destination.url).await
}

fn unreachable_proxy(cause: &Failure) -> Failure {
    let summary = format!("the proxy is unreachable: {cause}");
    Failure::new(Reason::Offline, summary)
        .advise("Start the proxy, or set proxy = \"none\". Nothing is known about the target.")
}

/// The peer is the destination itself or its proxy.
async fn secure_if_https(
    connection: Connection,
    peer: &Url,
    destination: &Destination,
    trust: &Trust,
    reporter: &Reporter,
) -> Result<Connection, Failure> {
    if peer.scheme() != "https" {
        return Ok(connection);
    }
    let connector = trust.connector(destination.ca_file.as_deref())?;
    tls::secure(connection, peer, connector, reporter).await
}
