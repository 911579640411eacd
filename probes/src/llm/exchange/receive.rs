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
use crate::llm::reply::{LARGEST_ERROR, Reply, ReplyReader};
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

pub struct Answer {
    pub reply: Reply,
    pub first_token: Duration,
}

pub async fn receive(
    response: Response<Body>,
    api: Api,
    started: Instant,
    reporter: &Reporter,
) -> Result<Answer, ReplyError> {
    let (head, mut body) = response.into_parts();
    reporter.evidence("http_status", head.status.as_u16());
    let mut progress = Progress::new(started, reporter);
    if let Some(id) = request_id_in(&head.headers) {
        progress.note_request_id(id);
    }
    let received = if head.status.is_success() {
        receive_answer(&mut body, api, &mut progress).await
    } else {
        Err(receive_error(&head, &mut body, &mut progress).await)
    };
    received.map_err(|error| with_wait_from(&head.headers, error))
}

fn request_id_in(headers: &HeaderMap) -> Option<&str> {
    ID_HEADERS
        .iter()
        .find_map(|name| headers.get(*name)?.to_str().ok())
}

async fn receive_answer(
    body: &mut Body,
    api: Api,
    progress: &mut Progress<'_>,
) -> Result<Answer, ReplyError> {
    let mut reader = ReplyReader::new(api, |reply| progress.note_reply_so_far(reply));
    let checked = read_to_end(body, &mut reader).await;
    let reply = reader.into_reply();
    // A reply that fails has still spent tokens.
    progress.note_final_reply(&reply);
    checked?;
    Ok(Answer {
        reply,
        first_token: progress.time_to_first_token(),
    })
}

async fn read_to_end(
    body: &mut Body,
    reader: &mut ReplyReader<impl FnMut(&Reply)>,
) -> Result<(), ReplyError> {
    let mut give_up_at = None;
    while !reader.reply().is_terminated {
        let chunk = match next_chunk(body, give_up_at).await {
            Ok(Some(chunk)) => chunk,
            Ok(None) => break,
            Err(broken) => return reader.finish(Err(broken)),
        };
        let size_before = reader.reply().size();
        reader.feed(&chunk)?;

        // Some servers leave the stream open after the finish reason, and others go on writing after it.
        let reply = reader.reply();
        let has_grown = reply.size() > size_before;
        if reply.finish_reason.is_some() && (give_up_at.is_none() || has_grown) {
            give_up_at = Some(Instant::now() + LINGER);
        }
    }
    reader.finish(Ok(()))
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

async fn receive_error(head: &Parts, body: &mut Body, progress: &mut Progress<'_>) -> ReplyError {
    let mut bytes = Vec::new();
    // The status is a verdict by itself, so a body that stalls or breaks is used as far as it came.
    let _ = tokio::time::timeout(LINGER, read_error_body(body, &mut bytes)).await;
    if let Ok(error) = serde_json::from_slice::<Value>(&bytes)
        && let Some(id) = error["request_id"].as_str().or(error["id"].as_str())
    {
        progress.note_request_id(id);
    }
    provider_error::under_status(head.status.as_u16(), &head.headers, &bytes)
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
