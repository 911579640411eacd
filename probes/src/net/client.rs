//! The client speaks HTTP/1.1.

use std::time::Instant;

use http_body_util::Full;
use hyper::Request;
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::{HeaderMap, Response, header};
use hyper_util::rt::TokioIo;
use model::finding::Failure;
use url::Url;

use super::body::Body;
use super::connection::{Connection, broken};
use super::early_close::ToleratesEarlyClose;
use crate::reporter::Reporter;

const MOST_HEADERS: usize = 1000;

pub(super) type Sender = http1::SendRequest<Full<Bytes>>;

pub(super) async fn handshake(connection: Connection) -> Result<Sender, Failure> {
    let (sender, driver) = as_lenient_as_curl()
        .handshake(TokioIo::new(ToleratesEarlyClose(connection)))
        .await
        .map_err(|error| broken(&error))?;
    tokio::spawn(driver);
    Ok(sender)
}

pub(super) async fn send_on(
    sender: &mut Sender,
    request: Request<Full<Bytes>>,
    reporter: &Reporter,
) -> Result<Response<Body>, Failure> {
    let sent = Instant::now();
    let response = sender
        .send_request(request)
        .await
        .map_err(|error| broken(&error))?;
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

/// Gives the address to which a reply from `requested` points.
pub fn location(headers: &HeaderMap, requested: &Url) -> Option<Url> {
    let location = headers.get(header::LOCATION)?.to_str().ok()?;
    requested.join(location).ok()
}
