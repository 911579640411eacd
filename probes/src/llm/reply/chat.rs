//! This reads the Chat Completions wire.

use serde_json::Value;

use super::content::absorb_blocks;
use super::fields::{is_nonempty_object, items, nonempty_text, text};
use super::gathered::Reply;
use super::tool_call::{CallParts, ToolCall};

/// Some servers send the same reasoning under two of these.
const REASONING_FIELDS: [&str; 4] = [
    "reasoning_content",
    "reasoning",
    "reasoning_text",
    "thinking",
];

pub fn absorb(reply: &mut Reply, value: &Value) {
    reply.note_id_and_model(value);
    reply.usage.absorb(&value["usage"]);
    if value.get("choices").is_some() {
        reply.is_recognised = true;
    }

    let choice = &value["choices"][0];
    reply.usage.absorb(&choice["usage"]);
    let is_another_choice = choice["index"].as_u64() > Some(0);
    if is_another_choice {
        let mut other = Reply::default();
        absorb_message(&mut other, &choice["delta"]);
        reply.unkept_pieces += usize::from(other.progress() > 0);
        return;
    }
    if is_nonempty_object(&choice["delta"]) {
        absorb_message(reply, &choice["delta"]);
    } else if !reply.has_output() {
        // Some servers end a stream by repeating the whole message, so it counts only when nothing came before.
        absorb_message(reply, &choice["message"]);
    }
    reply.note_finish_reason(text(&choice["finish_reason"]));
}

/// A whole message and a piece of one have the same fields.
fn absorb_message(reply: &mut Reply, message: &Value) {
    match &message["content"] {
        Value::String(content) => reply.text += content,
        blocks => absorb_blocks(reply, blocks),
    }
    let reasoning = REASONING_FIELDS
        .iter()
        .find_map(|name| nonempty_text(&message[name]));
    reply.reasoning += reasoning.unwrap_or_default();
    reply.refusal += text(&message["refusal"]);

    let has_details = !items(&message["reasoning_details"]).is_empty();
    let is_encrypted = nonempty_text(&message["encrypted_content"]).is_some();
    if has_details || is_encrypted {
        reply.opaque_pieces += 1;
    }
    let has_images = !items(&message["images"]).is_empty();
    if has_images
        || is_nonempty_object(&message["function_call"])
        || is_nonempty_object(&message["audio"])
    {
        reply.unkept_pieces += 1;
    }
    for piece in items(&message["tool_calls"]) {
        absorb_tool_call(&mut reply.tool_calls, CallParts::of(piece));
        reply.unkept_pieces += usize::from(nonempty_text(&piece["custom"]["input"]).is_some());
    }
}

fn absorb_tool_call(calls: &mut Vec<ToolCall>, piece: CallParts) {
    if let Some(position) = piece.continued_call(calls.iter().map(ToolCall::parts)) {
        calls[position].arguments += piece.arguments;
        return;
    }
    let mut call = ToolCall::new(piece.id, piece.name);
    call.index = piece.index;
    call.arguments += piece.arguments;
    calls.push(call);
}
