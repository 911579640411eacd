//! A connection carries bytes, whatever layers of TLS and proxies it is made of.

use model::finding::Failure;
use model::reason::Reason;
use model::text::errors;
use tokio::io::{AsyncRead, AsyncWrite};

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub type Connection = Box<dyn Transport>;

/// Explains an error on a connection that was open.
pub fn broken(error: &hyper::Error) -> Failure {
    let cause = errors::with_causes(error);
    if error.is_parse() {
        return Failure::new(Reason::Protocol, format!("the reply is not HTTP: {cause}"));
    }
    let summary = format!("the connection broke before the reply was complete: {cause}");
    Failure::new(Reason::Cut, summary)
}
