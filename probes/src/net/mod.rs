//! One HTTP request, with each phase reported as it begins and each failure put down to its phase.

mod body;
pub mod charset;
mod connect;
mod early_close;
pub mod proxy;
mod tls;
mod trust;

use std::path::PathBuf;
use std::time::Instant;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use model::finding::Failure;
use model::phase::Phase;
use model::reason::Reason;
use model::secret::Secret;
use model::text::errors;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use self::early_close::HearsOut;
use crate::reporter::Reporter;

pub use self::body::Body;

pub const USER_AGENT: &str = concat!("probe-runner/", env!("CARGO_PKG_VERSION"));
const MOST_HEADERS: usize = 1000;

/// Where a request goes, and how it gets there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub url: Url,
    /// Later entries replace earlier ones of the same name.
    pub headers: Vec<(String, Secret)>,
    pub proxy: Option<Url>,
    pub ca_file: Option<PathBuf>,
}

impl Destination {
    pub fn display_proxy(&self) -> String {
        self.proxy
            .as_ref()
            .map_or("none".into(), model::address::display)
    }
}

/// Returns once the headers have come, calling that wait `waiting`. Redirects are not followed.
pub async fn send(
    destination: &Destination,
    method: &str,
    body: Bytes,
    waiting: Phase,
    reporter: &Reporter,
) -> Result<Response<Body>, Failure> {
    let request = request(destination, method, body)?;
    let stream = connect::open(destination, reporter).await?;
    reporter.phase(waiting);
    let sent = Instant::now();
    let (mut sender, connection) = as_lenient_as_curl()
        .handshake(TokioIo::new(HearsOut(stream)))
        .await
        .map_err(broken)?;
    tokio::spawn(connection);
    let response = sender.send_request(request).await.map_err(broken)?;
    reporter.time_since("first_byte_ms", sent);
    let (head, body) = response.into_parts();
    let body = Body::new(&head.headers, body);
    Ok(Response::from_parts(head, body))
}

/// A malformed header that a service's own clients put up with is no outage.
fn as_lenient_as_curl() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder.allow_obsolete_multiline_headers_in_responses(true);
    builder.allow_spaces_after_header_name_in_responses(true);
    builder.ignore_invalid_headers_in_responses(true);
    builder.max_headers(MOST_HEADERS);
    builder
}

/// Finds what `send` would refuse, without sending anything.
pub fn validate(destination: &Destination, method: &str) -> Result<(), Failure> {
    request(destination, method, Bytes::new()).map(drop)
}

fn request(
    destination: &Destination,
    method: &str,
    body: Bytes,
) -> Result<Request<Full<Bytes>>, Failure> {
    let url = &destination.url;
    let authority = model::address::host_and_port(url);
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let forwarder = destination
        .proxy
        .as_ref()
        .filter(|proxy| proxy::forwards(proxy, url));
    let target = if forwarder.is_some() {
        format!("http://{authority}{path}")
    } else {
        path.to_owned()
    };
    let mut request = Request::builder()
        .method(method)
        .uri(target)
        .header(header::HOST, authority);
    request = request
        .header(header::USER_AGENT, USER_AGENT)
        .header(header::ACCEPT, "*/*");
    for (name, holder) in [
        (header::AUTHORIZATION, Some(url)),
        (header::PROXY_AUTHORIZATION, forwarder),
    ] {
        if let Some(credentials) = holder.and_then(proxy::basic_credentials) {
            request = request.header(name, format!("Basic {credentials}"));
        }
    }
    let mut request = request
        .body(Full::new(body))
        .map_err(|error| Failure::config(format!("bad request: {error}")))?;
    for (name, value) in &destination.headers {
        // A whole header may have been written as the name.
        let checked = HeaderName::try_from(name).map_err(|_| {
            Failure::config("a header's name holds a character that HTTP does not allow")
        })?;
        let value = HeaderValue::from_bytes(value.expose().as_bytes()).map_err(|_| {
            Failure::config(format!(
                "the header `{name}` holds a character that HTTP does not allow"
            ))
        })?;
        request.headers_mut().insert(checked, value);
    }
    Ok(request)
}

fn broken(error: hyper::Error) -> Failure {
    let cause = errors::with_causes(&error);
    if error.is_parse() {
        Failure::new(Reason::Protocol, format!("the reply is not HTTP: {cause}"))
    } else {
        Failure::new(
            Reason::Cut,
            format!("the connection broke before the reply was complete: {cause}"),
        )
    }
}
