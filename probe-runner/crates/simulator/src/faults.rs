//! These are the ways in which a provider fails under a status of 200, on each wire.

use std::time::Duration;

use serde_json::{Value, json};

use crate::reply::Reply;
use crate::request::Request;
use crate::wire::{self, events};

/// A model with one of these names fails in that way.
pub const FAULTS: [&str; 12] = [
    "hang",
    "drip",
    "empty-deltas",
    "role-then-hang",
    "role-then-drip",
    "tokens-then-hang",
    "tokens-then-drip",
    "error-in-200",
    "cut-text",
    "cut-tool-call",
    "empty-body",
    "empty",
];

const KEEP_ALIVE: &str = ": keep-alive\n\n";
const INTERVAL: Duration = Duration::from_millis(200);

/// Gives `None` for a name that is no fault's.
pub(crate) fn named(fault: &str, request: &Request) -> Option<Reply> {
    match fault {
        "hang" => Some(Reply::default().hang()),
        "empty" => Some(wire::answer(request, "", Some(request.prompt_tokens()))),
        "empty-body" => Some(Reply::json(200, "")),
        _ if request.wants_stream() => streamed(fault, &Pieces::for_wire_of(request)),
        _ => whole(fault),
    }
}

/// Writes a word five times a second for this long, and then finishes properly.
pub(crate) fn slow(length: Duration, request: &Request) -> Reply {
    let words = (length.as_millis() / INTERVAL.as_millis()) as usize;
    let text = "word ".repeat(words);
    if !request.wants_stream() {
        return Reply::default()
            .pause(length)
            .then(wire::answer(request, &text, None));
    }
    let pieces = Pieces::for_wire_of(request);
    let mut reply = Reply::stream().send(pieces.opening());
    for _ in 0..words {
        reply = reply.pause(INTERVAL).send(pieces.text("word "));
    }
    reply.send(pieces.ending(&text))
}

fn streamed(fault: &str, pieces: &Pieces) -> Option<Reply> {
    let opened = Reply::stream().send(pieces.opening());
    let tokens = pieces.text("Half an ") + &pieces.text("answer");
    let reply = match fault {
        "drip" => Reply::stream().repeat(KEEP_ALIVE, INTERVAL),
        "empty-deltas" => opened.repeat(pieces.text(""), INTERVAL),
        "role-then-hang" => opened.hang(),
        "role-then-drip" => opened.repeat(KEEP_ALIVE, INTERVAL),
        "tokens-then-hang" => opened.send(tokens).hang(),
        "tokens-then-drip" => opened.send(tokens).repeat(KEEP_ALIVE, INTERVAL),
        "error-in-200" => opened.send(tokens).send(events(&[error()])),
        "cut-text" => opened.send(tokens),
        "cut-tool-call" => opened.send(pieces.half_a_tool_call()),
        _ => return None,
    };
    Some(reply)
}

fn whole(fault: &str) -> Option<Reply> {
    let head = Reply::head(200, &[("content-type", "application/json")]);
    let reply = match fault {
        "drip" | "empty-deltas" | "role-then-drip" | "tokens-then-drip" => {
            head.repeat("\n", INTERVAL)
        }
        "role-then-hang" | "tokens-then-hang" => head.hang(),
        "error-in-200" => Reply::json(200, error()),
        "cut-text" | "cut-tool-call" => head.send(r#"{"id": "simulated", "choices": [{"#),
        _ => return None,
    };
    Some(reply)
}

fn error() -> Value {
    json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
}

enum Pieces {
    Chat,
    Messages,
    Responses,
}

impl Pieces {
    fn for_wire_of(request: &Request) -> Self {
        if request.path.ends_with("/messages") {
            Self::Messages
        } else if request.path.ends_with("/responses") {
            Self::Responses
        } else {
            Self::Chat
        }
    }

    fn opening(&self) -> String {
        match self {
            Self::Chat => chat_chunk(&json!({"role": "assistant", "content": ""}), None),
            Self::Messages => {
                let usage = json!({"input_tokens": 1, "output_tokens": 0});
                let message = json!({"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": usage});
                let block = json!({"type": "text", "text": ""});
                events(&[
                    json!({"type": "message_start", "message": message}),
                    json!({"type": "content_block_start", "index": 0, "content_block": block}),
                ])
            }
            Self::Responses => {
                let response = json!({"id": "resp_1", "status": "in_progress", "output": []});
                events(&[json!({"type": "response.created", "response": response})])
            }
        }
    }

    fn text(&self, text: &str) -> String {
        match self {
            Self::Chat => chat_chunk(&json!({"content": text}), None),
            Self::Messages => block_delta(0, &json!({"type": "text_delta", "text": text})),
            Self::Responses => {
                events(&[json!({"type": "response.output_text.delta", "delta": text})])
            }
        }
    }

    fn half_a_tool_call(&self) -> String {
        let half = r#"{"path": "/tm"#;
        match self {
            Self::Chat => {
                let function = json!({"name": "write", "arguments": half});
                let call =
                    json!({"index": 0, "id": "call_1", "type": "function", "function": function});
                chat_chunk(&json!({"tool_calls": [call]}), None)
            }
            Self::Messages => {
                let block =
                    json!({"type": "tool_use", "id": "toolu_1", "name": "write", "input": {}});
                let start =
                    json!({"type": "content_block_start", "index": 1, "content_block": block});
                events(&[start])
                    + &block_delta(
                        1,
                        &json!({"type": "input_json_delta", "partial_json": half}),
                    )
            }
            Self::Responses => {
                events(&[json!({"type": "response.function_call_arguments.delta", "delta": half})])
            }
        }
    }

    fn ending(&self, whole_text: &str) -> String {
        match self {
            Self::Chat => chat_chunk(&json!({}), Some("stop")) + "data: [DONE]\n\n",
            Self::Messages => events(&[
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 9}}),
                json!({"type": "message_stop"}),
            ]),
            Self::Responses => {
                let content = json!([{"type": "output_text", "text": whole_text}]);
                let output = json!([{"type": "message", "content": content}]);
                let response = json!({"id": "resp_1", "status": "completed", "output": output});
                events(&[json!({"type": "response.completed", "response": response})])
            }
        }
    }
}

fn chat_chunk(delta: &Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    events(&[
        json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}),
    ])
}

fn block_delta(index: u32, delta: &Value) -> String {
    events(&[json!({"type": "content_block_delta", "index": index, "delta": delta})])
}
