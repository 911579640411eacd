//! This reads Anthropic's Messages wire.

use serde_json::Value;

use super::content::{absorb_block, absorb_blocks};
use super::fields::text;
use super::gathered::Reply;

pub fn absorb(reply: &mut Reply, event_type: &str, value: &Value) {
    match event_type {
        "message_start" => absorb_message(reply, &value["message"]),
        "content_block_start" => absorb_block(reply, &value["content_block"]),
        "content_block_delta" => absorb_block(reply, &value["delta"]),
        "message_delta" => {
            reply.note_finish_reason(text(&value["delta"]["stop_reason"]));
            reply.usage.absorb(&value["usage"]);
        }
        "message_stop" => reply.is_terminated = true,
        _ => absorb_message(reply, value),
    }
}

fn absorb_message(reply: &mut Reply, message: &Value) {
    reply.note_id_and_model(message);
    reply.usage.absorb(&message["usage"]);
    if message.get("content").is_some() || message["type"] == "message" {
        reply.is_recognised = true;
    }
    absorb_blocks(reply, &message["content"]);
    reply.note_finish_reason(text(&message["stop_reason"]));
}
