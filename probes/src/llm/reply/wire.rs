//! Each JSON value of a reply goes to the reader of its wire, unless it is an error.

use model::provider::Api;
use serde_json::Value;

use super::gathered::Reply;
use super::{chat, messages, responses};
use crate::llm::provider_error::{self, ReplyError};

/// This gathers a reply value by value, and shows it to `watch` after each.
pub struct Gatherer<W> {
    pub reply: Reply,
    api: Api,
    watch: W,
}

impl<W: FnMut(&Reply)> Gatherer<W> {
    pub fn new(api: Api, watch: W) -> Self {
        Self {
            reply: Reply::default(),
            api,
            watch,
        }
    }

    /// Takes in one stream event, or a whole reply.
    pub fn absorb(&mut self, value: &Value, event_name: &[u8]) -> Result<(), ReplyError> {
        let absorbed = absorb(&mut self.reply, self.api, value, event_name);
        (self.watch)(&self.reply);
        absorbed
    }
}

fn absorb(reply: &mut Reply, api: Api, value: &Value, event_name: &[u8]) -> Result<(), ReplyError> {
    if let Some(error) = provider_error::inside_success(value, event_name) {
        reply.note_id_and_model(value);
        return Err(error);
    }
    let event_type = match value["type"].as_str() {
        Some(event_type) => event_type,
        None => str::from_utf8(event_name).unwrap_or_default(),
    };
    match api {
        Api::Chat => chat::absorb(reply, value),
        Api::Messages => messages::absorb(reply, event_type, value),
        Api::Responses => responses::absorb(reply, event_type, value),
    }
    Ok(())
}
