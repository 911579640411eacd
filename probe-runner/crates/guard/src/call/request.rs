//! This is a client's request, once it has been read whole.

use std::time::Duration;

use hyper::HeaderMap;
use model::provider::{Api, size};

use crate::wire::{self, Addressed, RequestBody};

/// We answer this long before the client would give up, unless that is more than a tenth of its time.
const MARGIN: Duration = Duration::from_secs(5);

pub struct CallRequest {
    pub addressed: Addressed,
    pub headers: HeaderMap,
    pub body: RequestBody,
}

impl CallRequest {
    pub fn api(&self) -> Api {
        self.addressed.wire()
    }

    pub fn expected_tokens(&self) -> u64 {
        size::tokens_in(self.body.length())
    }

    /// Says how long the client can be kept waiting for a status line.
    pub fn longest_hold(&self, total: Duration) -> Duration {
        let Some(patience) = wire::announced_timeout(&self.headers) else {
            return total;
        };
        let margin = MARGIN.min(patience / 10);
        total.min(patience.saturating_sub(margin))
    }
}
