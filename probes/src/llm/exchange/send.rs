//! A request is sent again only to follow a redirect, or without a field that the server refused.

use std::time::Instant;

use model::finding::Failure;
use model::phase::Phase;
use serde_json::{Map, Value};

use super::adapt::Adaptations;
use super::receive::{Answer, receive};
use super::redirect::Redirects;
use crate::llm::endpoint::Endpoint;
use crate::net;
use crate::reporter::{Reporter, Update};

pub async fn exchange(
    endpoint: &Endpoint,
    mut body: Map<String, Value>,
    request_id: &str,
    reporter: &Reporter,
) -> Result<Answer, Failure> {
    reporter.queue(&Update::ClientRequestId(request_id.to_owned()));
    endpoint.complete(&mut body);
    let mut destination = endpoint.destination_for(request_id);
    let mut redirects = Redirects::default();
    let mut adaptations = Adaptations::new(endpoint.api);
    loop {
        let bytes = serde_json::to_vec(&body).expect("the body is JSON");
        let started = Instant::now();
        let waiting = Phase::WaitingForFirstToken;
        let response = net::send(&destination, "POST", bytes.into(), waiting, reporter).await?;
        if response.status().is_redirection() {
            destination.url = redirects.follow(&response, &destination.url)?;
            continue;
        }
        let error = match receive(response, endpoint.api, started, reporter).await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        adaptations.adapt(&mut body, error)?;
        reporter.evidence("adapted", adaptations.refused_fields());
    }
}
