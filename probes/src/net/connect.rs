//! From an address to a stream: name lookup, TCP, the proxy and TLS.

use std::convert::Infallible;
use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::task::{Context, Poll};
use std::time::Instant;

use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use model::finding::Failure;
use model::phase::Phase;
use model::reason::Reason;
use model::text::errors;
use tokio::io::{AsyncRead, AsyncWrite};
use tower_service::Service;
use url::Url;

use super::{Destination, proxy, tls};
use crate::reporter::Reporter;

const SOCKS_PORT: u16 = 1080;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub async fn open(
    destination: &Destination,
    reporter: &Reporter,
) -> Result<Box<dyn Stream>, Failure> {
    let url = &destination.url;
    let stream = match &destination.proxy {
        None => tcp(url, reporter).await?,
        Some(proxy) => through(proxy, destination, reporter).await?,
    };
    if url.scheme() == "https" {
        tls::secure(stream, url, destination, reporter).await
    } else {
        Ok(stream)
    }
}

async fn through(
    proxy: &Url,
    destination: &Destination,
    reporter: &Reporter,
) -> Result<Box<dyn Stream>, Failure> {
    let mut stream = tcp(proxy, reporter).await.map_err(|failure| {
        Failure::new(
            Reason::Offline,
            format!("the proxy is unreachable: {}", failure.summary),
        )
        .advise("Start the proxy, or set proxy = \"none\". Nothing is known about the target.")
    })?;
    if proxy.scheme() == "https" {
        stream = tls::secure(stream, proxy, destination, reporter).await?;
    }
    if proxy::forwards(proxy, &destination.url) {
        return Ok(stream);
    }
    reporter.phase(Phase::ConnectingThroughProxy);
    let (target, connected) = (
        address(&destination.url)?,
        Ready(Some(TokioIo::new(stream))),
    );
    let tunnelled = if proxy.scheme().starts_with("socks") {
        let mut socks = SocksV5::new(address(proxy)?, connected).local_dns(false);
        if let Some((user, password)) = proxy::credentials(proxy) {
            socks = socks.with_auth(user, password);
        }
        socks
            .call(target)
            .await
            .map_err(|error| errors::with_causes(&error))
    } else {
        let mut tunnel = Tunnel::new(address(proxy)?, connected);
        if let Some(Ok(header)) =
            proxy::basic_credentials(proxy).map(|basic| format!("Basic {basic}").try_into())
        {
            tunnel = tunnel.with_auth(header);
        }
        tunnel
            .call(target)
            .await
            .map_err(|error| errors::with_causes(&error))
    };
    tunnelled.map(TokioIo::into_inner).map_err(|cause| {
        // The library's error types are private.
        let reason = if cause.contains("auth") || cause.contains("credentials") {
            Reason::Config
        } else {
            Reason::Connect
        };
        Failure::new(
            reason,
            format!(
                "the proxy {} did not reach {}: {cause}",
                socket_name(proxy),
                socket_name(&destination.url)
            ),
        )
    })
}

async fn tcp(url: &Url, reporter: &Reporter) -> Result<Box<dyn Stream>, Failure> {
    let name = socket_name(url);
    reporter.phase(Phase::LookingUpHost);
    let started = Instant::now();
    let addresses = url.socket_addrs(|| Some(SOCKS_PORT)).map_err(|error| {
        let reason = if has_route() {
            Reason::Connect
        } else {
            Reason::Offline
        };
        Failure::new(reason, format!("cannot look up {name}: {error}"))
    })?;
    reporter.time_since("dns_ms", started);
    reporter.phase(Phase::Connecting);
    let started = Instant::now();
    // The connector tries IPv4 and IPv6 side by side.
    let mut connector = HttpConnector::new_with_resolver(Ready(Some(addresses.into_iter())));
    connector.set_nodelay(true);
    let stream = connector.call(address(url)?).await.map_err(|error| {
        let reason = if is_unreachable(&error) && !has_route() {
            Reason::Offline
        } else {
            Reason::Connect
        };
        Failure::new(
            reason,
            format!(
                "cannot connect to {name}: {}",
                errors::chain(&error).last().unwrap_or(&error)
            ),
        )
    })?;
    reporter.time_since("connect_ms", started);
    Ok(Box::new(stream.into_inner()))
}

fn is_unreachable(error: &(dyn Error + 'static)) -> bool {
    use ErrorKind::{AddrNotAvailable, HostUnreachable, NetworkDown, NetworkUnreachable};
    let mut kinds =
        errors::chain(error).filter_map(|error| error.downcast_ref().map(io::Error::kind));
    kinds.any(|kind| {
        matches!(
            kind,
            NetworkUnreachable | NetworkDown | HostUnreachable | AddrNotAvailable
        )
    })
}

/// Asks the kernel for a route to the addresses reserved for documentation. Connecting a UDP socket sends nothing.
fn has_route() -> bool {
    let routed = |(local, remote): (&str, &str)| {
        remote.parse().is_ok_and(|remote: SocketAddr| {
            UdpSocket::bind(local)
                .and_then(|udp| udp.connect(remote))
                .is_ok()
        })
    };
    [("0.0.0.0:0", "192.0.2.1:9"), ("[::]:0", "[2001:db8::1]:9")]
        .into_iter()
        .any(routed)
}

fn socket_name(url: &Url) -> String {
    format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or(SOCKS_PORT)
    )
}

fn address(url: &Url) -> Result<Uri, Failure> {
    let name = socket_name(url);
    format!("http://{name}")
        .parse()
        .map_err(|error| Failure::config(format!("bad address {name}: {error}")))
}

/// Hands hyper-util's connectors the result of a step that we have already taken and timed.
#[derive(Clone)]
struct Ready<T>(Option<T>);

impl<T, Request> Service<Request> for Ready<T> {
    type Response = T;
    type Error = Infallible;
    type Future = std::future::Ready<Result<T, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Request) -> Self::Future {
        std::future::ready(Ok(self.0.take().expect("each connector is called once")))
    }
}
