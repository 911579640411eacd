//! An attempt works on one leg of one call.

use tokio::time::Instant;

use super::client::Client;
use super::leg::Leg;
use super::request::CallRequest;
use crate::budget::Budget;
use crate::wire::{ProviderReply, Stamp};

#[derive(Clone, Copy)]
pub struct AttemptContext<'a> {
    pub request: &'a CallRequest,
    pub leg: &'a Leg<'a>,
    pub client: &'a Client,
    pub budget: &'a Budget,
    pub id: &'a str,
    /// Not even a stream that has committed goes on past this.
    pub end: Instant,
}

impl AttemptContext<'_> {
    pub fn client_streams(&self) -> bool {
        self.request.body.asks_for_stream()
    }

    pub fn stamp(&self) -> Stamp<'_> {
        Stamp {
            id: self.id,
            provider: &self.leg.upstream.name,
        }
    }

    pub fn fit_for_caller(&self, reply: ProviderReply) -> ProviderReply {
        if self.leg.is_own() {
            reply
        } else {
            reply.without_account()
        }
    }
}
