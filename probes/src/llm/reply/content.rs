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
        "thinking" | "thinking_delta" => absorb_thinking(reply, &block["thinking"]),
        "reasoning" | "redacted_thinking" | "signature_delta" => reply.opaque_pieces += 1,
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
        "" => {}
        // Providers keep adding types, as `server_tool_use`, `computer_call` and `compaction` were added.
        _ => reply.unkept_pieces += 1,
    }
}

/// Mistral's is a list of text blocks.
fn absorb_thinking(reply: &mut Reply, thinking: &Value) {
    reply.reasoning += text(thinking);
    for block in items(thinking) {
        reply.reasoning += text(&block["text"]);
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
