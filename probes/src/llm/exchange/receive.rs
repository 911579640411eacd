//! A reply is taken off the network, for no longer than it is worth waiting.

use std::time::{Duration, Instant};

use hyper::body::Bytes;
use hyper::http::response::Parts;
use hyper::{HeaderMap, Response};
use model::finding::Failure;
use model::provider::Api;
use model::reason::Reason;
use serde_json::Value;

use super::progress::Progress;
use crate::llm::provider_error::{self, ReplyError};
use crate::llm::reply::{LARGEST_ERROR, Piece, ReplyReader};
use crate::llm::stated_wait;
use crate::net::Body;
use crate::reporter::Reporter;

/// We wait this long for what is only nice to have: the rest of an error, or the usage after a finish reason.
const LINGER: Duration = Duration::from_secs(2);
const ID_HEADERS: [&str; 6] = [
    "x-request-id",
    "request-id",
    "x-ds-trace-id",
    "x-generation-id",
    "apim-request-id",
    "x-amzn-requestid",
];

/// The provider has answered with a status other than success.
pub struct Rejection {
    pub head: Parts,
    pub body: Vec<u8>,
    pub error: ReplyError,
}

/// The provider has answered with success, and the body is still to be read.
pub struct Arriving<'a, W> {
    pub head: Parts,
    pub reader: ReplyReader<W>,
    body: Body,
    progress: Progress<'a>,
    /// This is set once the finish reason has come.
    give_up_at: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Partial,
    /// It has all come, and is a complete answer.
    Complete,
}

/// `started` is when the request began, and `watch` sees each JSON value of the answer.
pub async fn receive<W: FnMut(Piece)>(
    response: Response<Body>,
    api: Api,
    started: Instant,
    reporter: &Reporter,
    watch: W,
) -> Result<Arriving<'_, W>, Box<Rejection>> {
    let (head, body) = response.into_parts();
    reporter.evidence("http_status", head.status.as_u16());
    let mut progress = Progress::new(started, reporter);
    if let Some(id) = request_id_in(&head.headers) {
        progress.note_request_id(id);
    }
    if !head.status.is_success() {
        return Err(Box::new(receive_rejection(head, body, &mut progress).await));
    }
    Ok(Arriving {
        head,
        reader: ReplyReader::new(api, watch),
        body,
        progress,
        give_up_at: None,
    })
}

fn request_id_in(headers: &HeaderMap) -> Option<&str> {
    ID_HEADERS
        .iter()
        .find_map(|name| headers.get(*name)?.to_str().ok())
}

impl<W: FnMut(Piece)> Arriving<'_, W> {
    /// Reads one more chunk, and shows its bytes to `copy`. Nothing is lost if this is cancelled.
    pub async fn read_more(&mut self, copy: impl FnOnce(&[u8])) -> Result<Arrival, ReplyError> {
        let arrival = match next_chunk(&mut self.body, self.give_up_at).await {
            Ok(Some(chunk)) => {
                copy(&chunk);
                self.feed(&chunk)
            }
            Ok(None) => self.finish(Ok(())),
            Err(broken) => self.finish(Err(broken)),
        };
        self.progress.note_reply_so_far(self.reader.reply());
        if !matches!(arrival, Ok(Arrival::Partial)) {
            // A reply that fails has still spent tokens.
            self.progress.note_final_reply(self.reader.reply());
        }
        arrival.map_err(|error| with_wait_from(&self.head.headers, error))
    }

    pub fn time_to_first_token(&self) -> Duration {
        self.progress.time_to_first_token()
    }

    /// Reads what follows the answer's end in the background, so that the connection can be used again.
    pub fn release_connection(self) -> Parts {
        let mut body = self.body;
        let drain = async move { while let Ok(Some(_)) = body.next_chunk().await {} };
        tokio::spawn(tokio::time::timeout(LINGER, drain));
        self.head
    }

    fn feed(&mut self, chunk: &[u8]) -> Result<Arrival, ReplyError> {
        let progress_before = self.reader.reply().progress();
        self.reader.feed(chunk)?;
        let reply = self.reader.reply();
        if reply.is_terminated {
            return self.finish(Ok(()));
        }
        // Some servers leave the stream open after the finish reason, and others go on writing after it.
        let has_grown = reply.progress() > progress_before;
        if reply.finish_reason.is_some() && (self.give_up_at.is_none() || has_grown) {
            self.give_up_at = Some(Instant::now() + LINGER);
        }
        Ok(Arrival::Partial)
    }

    fn finish(&mut self, connection: Result<(), Failure>) -> Result<Arrival, ReplyError> {
        self.reader.finish(connection)?;
        Ok(Arrival::Complete)
    }
}

/// The body counts as ended once the time to give up has come.
async fn next_chunk(
    body: &mut Body,
    give_up_at: Option<Instant>,
) -> Result<Option<Bytes>, Failure> {
    let Some(give_up_at) = give_up_at else {
        return body.next_chunk().await;
    };
    // A timeout never fires on a body that always has a chunk ready.
    if Instant::now() >= give_up_at {
        return Ok(None);
    }
    tokio::time::timeout_at(give_up_at.into(), body.next_chunk())
        .await
        .unwrap_or(Ok(None))
}

async fn receive_rejection(head: Parts, mut body: Body, progress: &mut Progress<'_>) -> Rejection {
    let mut bytes = Vec::new();
    // The status is a verdict by itself, so a body that stalls or breaks is used as far as it came.
    let _ = tokio::time::timeout(LINGER, read_error_body(&mut body, &mut bytes)).await;
    if let Ok(error) = serde_json::from_slice::<Value>(&bytes)
        && let Some(id) = error["request_id"].as_str().or(error["id"].as_str())
    {
        progress.note_request_id(id);
    }
    let error = provider_error::under_status(head.status.as_u16(), &head.headers, &bytes);
    Rejection {
        error: with_wait_from(&head.headers, error),
        head,
        body: bytes,
    }
}

async fn read_error_body(body: &mut Body, bytes: &mut Vec<u8>) {
    while bytes.len() < LARGEST_ERROR
        && let Ok(Some(chunk)) = body.next_chunk().await
    {
        bytes.extend_from_slice(&chunk);
    }
}

fn with_wait_from(headers: &HeaderMap, mut error: ReplyError) -> ReplyError {
    let mut wait = stated_wait::retry_after(headers).or(error.failure.retry_after);
    if wait.is_none() && error.failure.reason == Reason::RateLimit {
        wait = stated_wait::limits_reset(headers);
    }
    error.failure = error.failure.with_retry_after(wait);
    error
}
