//! A request gets its target and its headers from its destination.

use http_body_util::Full;
use hyper::Request;
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Builder;
use model::finding::Failure;
use model::secret::Secret;
use url::Position;

use super::destination::Destination;
use super::proxy;

const USER_AGENT: &str = concat!("probe-runner/", env!("CARGO_PKG_VERSION"));

/// Finds what `send` would refuse, without sending anything.
pub fn validate(destination: &Destination, method: &str) -> Result<(), Failure> {
    build(destination, method, Bytes::new())?;
    Ok(())
}

pub fn build(
    destination: &Destination,
    method: &str,
    body: Bytes,
) -> Result<Request<Full<Bytes>>, Failure> {
    let mut request = standard_head(destination, method)
        .body(Full::new(body))
        .map_err(|error| Failure::config(format!("bad request: {error}")))?;
    let headers = request.headers_mut();
    for (name, value) in &destination.headers {
        headers.insert(header_name(name)?, header_value(name, value)?);
    }
    Ok(request)
}

fn standard_head(destination: &Destination, method: &str) -> Builder {
    let url = &destination.url;
    let authority = model::address::host_and_port(url);
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let forwarder = destination
        .proxy
        .as_ref()
        .filter(|proxy| proxy::forwards(proxy, url));
    let target = match forwarder {
        Some(_) => format!("http://{authority}{path}"),
        None => path.to_owned(),
    };
    let mut request = Request::builder()
        .method(method)
        .uri(target)
        .header(header::HOST, authority)
        .header(header::USER_AGENT, USER_AGENT)
        .header(header::ACCEPT, "*/*");
    if let Some(authorization) = proxy::basic_authorization(url) {
        request = request.header(header::AUTHORIZATION, authorization);
    }
    if let Some(authorization) = forwarder.and_then(proxy::basic_authorization) {
        request = request.header(header::PROXY_AUTHORIZATION, authorization);
    }
    request
}

/// The error does not repeat the name, since a whole header may have been written as the name.
fn header_name(name: &str) -> Result<HeaderName, Failure> {
    HeaderName::try_from(name)
        .map_err(|_| Failure::config("a header's name holds a character that HTTP does not allow"))
}

fn header_value(name: &str, value: &Secret) -> Result<HeaderValue, Failure> {
    HeaderValue::from_bytes(value.expose().as_bytes()).map_err(|_| {
        Failure::config(format!(
            "the header `{name}` holds a character that HTTP does not allow"
        ))
    })
}
