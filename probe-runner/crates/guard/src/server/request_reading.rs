//! A request's body is read whole, within limits on its size, its time and the memory of all bodies together.

use std::cell::Cell;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Incoming};
use model::reason::Reason;
use model::text::human;
use tokio::time::timeout;

use crate::wire::OwnError;

const MIB: usize = 1 << 20;
const LARGEST_BODY: usize = 64 * MIB;
const ALL_BODIES: usize = 512 * MIB;
const LONGEST_UPLOAD: Duration = Duration::from_secs(30);
const LONGEST_DISCARDING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct BodyBudget {
    used: Cell<usize>,
}

/// Its bytes count against the budget until it is dropped.
pub struct Share<'a> {
    budget: &'a BodyBudget,
    bytes: usize,
}

impl BodyBudget {
    pub fn share(&self) -> Share<'_> {
        Share {
            budget: self,
            bytes: 0,
        }
    }
}

impl Share<'_> {
    pub async fn read(&mut self, body: &mut Incoming) -> Result<Bytes, OwnError> {
        let too_slow = |_| {
            let summary = format!(
                "the request did not come within {}",
                human::duration(LONGEST_UPLOAD)
            );
            OwnError::new(StatusCode::REQUEST_TIMEOUT, Reason::Deadline, summary)
        };
        timeout(LONGEST_UPLOAD, self.read_all(body))
            .await
            .map_err(too_slow)?
    }

    async fn read_all(&mut self, body: &mut Incoming) -> Result<Bytes, OwnError> {
        let stated_length = body.size_hint().lower() as usize;
        self.grow_to(stated_length)?;
        let mut bytes = Vec::with_capacity(stated_length);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| {
                OwnError::new(
                    StatusCode::BAD_REQUEST,
                    Reason::Cut,
                    "the request broke off",
                )
            })?;
            if let Some(data) = frame.data_ref() {
                self.grow_to(bytes.len() + data.len())?;
                bytes.extend_from_slice(data);
            }
        }
        Ok(bytes.into())
    }

    fn grow_to(&mut self, length: usize) -> Result<(), OwnError> {
        if length > LARGEST_BODY {
            let summary = format!(
                "the request is larger than the limit of {} MiB",
                LARGEST_BODY / MIB
            );
            return Err(OwnError::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                Reason::TooLarge,
                summary,
            ));
        }
        let more = length.saturating_sub(self.bytes);
        let used = self.budget.used.get() + more;
        if used > ALL_BODIES {
            let summary = format!(
                "the requests in flight have reached the limit of {} MiB",
                ALL_BODIES / MIB
            );
            return Err(OwnError::new(
                StatusCode::SERVICE_UNAVAILABLE,
                Reason::Overloaded,
                summary,
            ));
        }
        self.budget.used.set(used);
        self.bytes += more;
        Ok(())
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.used.update(|used| used - self.bytes);
    }
}

/// Most clients send all of a request before they read, and would never see a refusal if we closed on them.
pub async fn discard(mut body: Incoming) {
    let read_all = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = timeout(LONGEST_DISCARDING, read_all).await;
}
