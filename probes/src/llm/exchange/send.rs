//! A request is sent again only to follow a redirect, or without a field that the server refused.

use std::time::{Duration, Instant};

use hyper::Response;
use model::provider::Api;

use model::finding::Failure;
use model::phase::Phase;
use serde_json::{Map, Value};

use super::adapt::Adaptations;
use super::receive::{Arrival, receive};
use super::redirect::Redirects;
use crate::llm::endpoint::Endpoint;
use crate::llm::provider_error::ReplyError;
use crate::llm::reply::Reply;
use crate::net::{self, Body};
use crate::reporter::{Reporter, Update};

/// The guard puts the id of its record in this header of every reply.
pub const GUARD_ID_HEADER: &str = "x-probe-runner-id";

pub struct Answer {
    pub reply: Reply,
    pub first_token: Duration,
    pub came_through_guard: bool,
}

pub async fn exchange(
    endpoint: &Endpoint,
    mut body: Map<String, Value>,
    request_id: &str,
    reporter: &Reporter,
) -> Result<Answer, Failure> {
    reporter.queue(Update::ClientRequestId(request_id.to_owned()));
    endpoint.complete(&mut body);
    let mut destination = endpoint.destination_for(request_id);
    let mut redirects = Redirects::default();
    let mut adaptations = Adaptations::new(endpoint.api);
    loop {
        let bytes = serde_json::to_vec(&body).expect("the body is JSON");
        let started = Instant::now();
        let waiting = Phase::WaitingForFirstToken;
        let response = net::Pool::default()
            .send(&destination, "POST", bytes.into(), waiting, reporter)
            .await?;
        if response.status().is_redirection() {
            destination.url = redirects.follow(&response, &destination.url)?;
            continue;
        }
        let error = match read_answer(response, endpoint.api, started, reporter).await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        adaptations.adapt(&mut body, error)?;
        reporter.evidence("adapted", adaptations.refused_fields());
    }
}

async fn read_answer(
    response: Response<Body>,
    api: Api,
    started: Instant,
    reporter: &Reporter,
) -> Result<Answer, ReplyError> {
    let received = receive(response, api, started, reporter, |_| {}).await;
    let mut arriving = received.map_err(|rejection| rejection.error)?;
    while arriving.read_more(|_| {}).await? == Arrival::Partial {}
    Ok(Answer {
        first_token: arriving.time_to_first_token(),
        came_through_guard: arriving.head.headers.contains_key(GUARD_ID_HEADER),
        reply: arriving.reader.into_reply(),
    })
}
