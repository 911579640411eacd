//! Content comes in typed blocks. Gateways mix the wires' names for them, so every wire accepts them all.

use serde_json::Value;

use super::fields::{is_nonempty_object, items, text};
use super::gathered::Reply;
use super::tool_call::ToolCall;

pub fn absorb_blocks(reply: &mut Reply, blocks: &Value) {
    for block in items(blocks) {
        absorb_block(reply, block);
    }
}

pub fn absorb_block(reply: &mut Reply, block: &Value) {
    match text(&block["type"]) {
        "text" | "text_delta" | "output_text" => reply.text += text(&block["text"]),
        "thinking" | "thinking_delta" => reply.reasoning += text(&block["thinking"]),
        "reasoning" | "redacted_thinking" | "signature_delta" => reply.has_opaque_reasoning = true,
        "refusal" => reply.refusal += text(&block["refusal"]),
        "tool_use" => reply.tool_calls.push(tool_use(block)),
        "function_call" => reply.tool_calls.push(function_call(block)),
        "input_json_delta" => {
            if let Some(call) = reply.tool_calls.last_mut() {
                call.arguments += text(&block["partial_json"]);
            } else {
                // A tool that the provider runs itself has arguments too.
                reply.unkept_pieces += text(&block["partial_json"]).len().min(1);
            }
        }
        other if is_tool_or_image(other) => reply.unkept_pieces += 1,
        _ => {}
    }
}

fn tool_use(block: &Value) -> ToolCall {
    let mut call = ToolCall::new(text(&block["id"]), text(&block["name"]));
    // A stream opens the call with an empty object, and sends the real one in pieces.
    if is_nonempty_object(&block["input"]) {
        call.arguments = block["input"].to_string();
    }
    call
}

fn function_call(block: &Value) -> ToolCall {
    let mut call = ToolCall::new(text(&block["call_id"]), text(&block["name"]));
    call.arguments += text(&block["arguments"]);
    call
}

/// Providers keep adding such blocks, as `server_tool_use`, `web_search_tool_result` and `computer_call` were added.
fn is_tool_or_image(block_type: &str) -> bool {
    let endings = [
        "_call",
        "_tool_use",
        "_tool_result",
        "_request",
        "image",
        "image_url",
    ];
    endings.iter().any(|ending| block_type.ends_with(ending))
}
