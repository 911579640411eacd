//! This reads the Responses wire, on which a stream sends its content in pieces, then by item, then whole.

use serde_json::Value;

use super::content::{absorb_block, absorb_blocks};
use super::fields::{items, nonempty_text, text};
use super::gathered::Reply;

pub fn absorb(reply: &mut Reply, event_type: &str, value: &Value) {
    let response = value.get("response").unwrap_or(value);
    reply.note_id_and_model(response);
    let Some(event) = event_type.strip_prefix("response.") else {
        if value.get("output").is_some() {
            reply.is_recognised = true;
            absorb_whole(reply, value, "completed");
        }
        return;
    };
    reply.is_recognised = true;
    match event {
        "output_text.delta" => reply.text += text(&value["delta"]),
        "reasoning_text.delta" | "reasoning_summary_text.delta" => {
            reply.reasoning += text(&value["delta"]);
        }
        "refusal.delta" => reply.refusal += text(&value["delta"]),
        "output_item.done" => absorb_finished_item(reply, &value["item"]),
        "completed" | "done" | "incomplete" | "failed" => absorb_whole(reply, response, event),
        // The arguments of a tool call are kept once it is whole.
        other if other.ends_with("delta") && nonempty_text(&value["delta"]).is_some() => {
            reply.unkept_pieces += 1;
        }
        _ => {}
    }
}

fn absorb_finished_item(reply: &mut Reply, item: &Value) {
    if item["type"] != "message" {
        absorb_block(reply, item);
    } else if !reply.has_text_or_refusal() {
        absorb_blocks(reply, &item["content"]);
    }
}

fn absorb_whole(reply: &mut Reply, response: &Value, ending: &str) {
    reply.is_terminated = true;
    reply.usage.absorb(&response["usage"]);
    // Each of these says more than the one before.
    reply.note_finish_reason(ending);
    reply.note_finish_reason(text(&response["status"]));
    reply.note_finish_reason(text(&response["incomplete_details"]["reason"]));

    let has_streamed_text = reply.has_text_or_refusal();
    let has_streamed_calls = !reply.tool_calls.is_empty();
    for item in items(&response["output"]) {
        match text(&item["type"]) {
            "message" if has_streamed_text => {}
            "message" => absorb_blocks(reply, &item["content"]),
            "function_call" if has_streamed_calls => {}
            _ => absorb_block(reply, item),
        }
    }
}
