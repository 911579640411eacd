//! A request that asks no model for an answer is forwarded once, under the total limit, and is not recorded.

use hyper::body::Bytes;
use hyper::http::request::Parts;
use model::finding::Failure;
use model::phase::Phase;
use model::reason::Reason;
use model::secret::Secret;
use model::text::human;
use probes::llm::reply::{LARGEST_STREAM, check_size};
use probes::net::Destination;
use probes::reporter::Reporter;
use tokio::time::timeout;

use crate::routes::Route;
use crate::wire::{Addressed, ProviderReply};

pub async fn forward(
    route: &Route,
    addressed: &Addressed,
    head: &Parts,
    body: Bytes,
    token: Option<&Secret>,
) -> Result<ProviderReply, Failure> {
    let caller = route.identify(&head.headers, token);
    let destination = route.destination(addressed, &head.headers, caller);
    let limit = route.upstream.limits.timeout;
    let too_slow = |_| {
        Failure::new(
            Reason::Deadline,
            format!("no whole reply in {}", human::duration(limit)),
        )
    };
    timeout(
        limit,
        exchange(route, &destination, head.method.as_str(), body),
    )
    .await
    .map_err(too_slow)?
}

async fn exchange(
    route: &Route,
    destination: &Destination,
    method: &str,
    body: Bytes,
) -> Result<ProviderReply, Failure> {
    let link = &route.upstream.link;
    link.prepare();
    let unread = Reporter::in_memory();
    let response = link
        .pool
        .send(destination, method, body, Phase::WaitingForReply, &unread)
        .await?;
    let (head, mut body) = response.into_parts();
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next_chunk().await? {
        bytes.extend_from_slice(&chunk);
        check_size(bytes.len(), LARGEST_STREAM)?;
    }
    Ok(ProviderReply::as_it_came(&head, bytes))
}
