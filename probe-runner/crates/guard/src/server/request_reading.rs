//! A request's body is read whole, within limits on its size, its time and the memory of all calls together.

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Incoming};
use model::reason::Reason;
use model::text::human;
use tokio::time::timeout;

use crate::budget::{MIB, Share};
use crate::wire::OwnError;

const LARGEST_BODY: usize = 64 * MIB;
const LONGEST_UPLOAD: Duration = Duration::from_secs(30);
const LONGEST_DISCARDING: Duration = Duration::from_secs(2);

pub async fn read(body: &mut Incoming, share: &mut Share<'_>) -> Result<Bytes, OwnError> {
    let too_slow = |_| {
        let limit = human::duration(LONGEST_UPLOAD);
        let summary = format!("the request did not come within {limit}");
        OwnError::new(StatusCode::REQUEST_TIMEOUT, Reason::Deadline, summary)
    };
    timeout(LONGEST_UPLOAD, read_all(body, share))
        .await
        .map_err(too_slow)?
}

async fn read_all(body: &mut Incoming, share: &mut Share<'_>) -> Result<Bytes, OwnError> {
    let broke_off = |_| {
        OwnError::new(
            StatusCode::BAD_REQUEST,
            Reason::Cut,
            "the request broke off",
        )
    };
    let stated_length = body.size_hint().lower() as usize;
    make_room(stated_length, share)?;
    let mut bytes = Vec::with_capacity(stated_length);
    while let Some(frame) = body.frame().await {
        if let Some(data) = frame.map_err(broke_off)?.data_ref() {
            make_room(bytes.len() + data.len(), share)?;
            bytes.extend_from_slice(data);
        }
    }
    Ok(bytes.into())
}

fn make_room(length: usize, share: &mut Share) -> Result<(), OwnError> {
    if length > LARGEST_BODY {
        let limit = LARGEST_BODY / MIB;
        let summary = format!("the request is larger than the limit of {limit} MiB");
        return Err(OwnError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            Reason::TooLarge,
            summary,
        ));
    }
    share.grow_to(length).map_err(|over| {
        OwnError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            Reason::Overloaded,
            over.to_string(),
        )
    })
}

/// Most clients send all of a request before they read, and would never see a refusal if we closed on them.
pub async fn discard(mut body: Incoming) {
    let read_all = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = timeout(LONGEST_DISCARDING, read_all).await;
}
