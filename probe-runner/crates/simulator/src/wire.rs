//! Well-formed answers on each of the three wires.

use serde_json::{Value, json};

use crate::{Reply, Request};

/// What a model that read the whole prompt would say.
pub fn healthy(request: &Request) -> Reply {
    let words: Vec<_> = request
        .body
        .split("code word is ")
        .skip(1)
        .filter_map(|rest| rest.split('.').next())
        .collect();
    let text = if words.is_empty() {
        "This is a simulated answer.".to_owned()
    } else {
        words.join(", ")
    };
    answer(request, &text, Some(request.body.len() / 4))
}

/// An answer on the wire that the path names, streamed if the request asks for that.
pub fn answer(request: &Request, text: &str, prompt_tokens: Option<usize>) -> Reply {
    let (model, output_tokens) = (&request.json["model"], text.len().div_ceil(4));
    let usage =
        prompt_tokens.map(|tokens| json!({"input_tokens": tokens, "output_tokens": output_tokens}));
    let (whole, events, ending) = if request.path.ends_with("/messages") {
        let whole = json!({"id": "msg_simulated", "type": "message", "role": "assistant", "model": model,
            "content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage});
        let events = vec![
            json!({"type": "message_start", "message": {"id": "msg_simulated", "type": "message", "content": [], "usage": usage}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": output_tokens}}),
            json!({"type": "message_stop"}),
        ];
        (whole, events, "")
    } else if request.path.ends_with("/responses") {
        let whole = json!({"id": "resp_simulated", "object": "response", "status": "completed", "model": model, "error": null,
            "output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}], "usage": usage});
        let events = vec![
            json!({"type": "response.created", "response": {"id": "resp_simulated", "status": "in_progress", "output": []}}),
            json!({"type": "response.output_text.delta", "delta": text}),
            json!({"type": "response.completed", "response": whole}),
        ];
        (whole, events, "")
    } else {
        let usage = prompt_tokens.map(|tokens| json!({"prompt_tokens": tokens, "completion_tokens": output_tokens, "total_tokens": tokens + output_tokens}));
        let chat = |object: &str, choices: Value, usage: &Option<Value>| json!({"id": "chatcmpl-simulated", "object": object, "created": 0, "model": model, "choices": choices, "usage": usage});
        let message = json!({"role": "assistant", "content": text});
        let events = vec![
            chat(
                "chat.completion.chunk",
                json!([{"index": 0, "delta": message, "finish_reason": null}]),
                &None,
            ),
            chat(
                "chat.completion.chunk",
                json!([{"index": 0, "delta": {}, "finish_reason": "stop"}]),
                &None,
            ),
            chat("chat.completion.chunk", json!([]), &usage),
        ];
        (
            chat(
                "chat.completion",
                json!([{"index": 0, "message": message, "finish_reason": "stop"}]),
                &usage,
            ),
            events,
            "data: [DONE]\n\n",
        )
    };
    if request.json["stream"] != true {
        return Reply::json(200, whole);
    }
    Reply::stream()
        .send(events.iter().map(event).collect::<String>())
        .send(ending)
}

pub fn event(data: &Value) -> String {
    let name = data["type"]
        .as_str()
        .map(|name| format!("event: {name}\n"))
        .unwrap_or_default();
    format!("{name}data: {data}\n\n")
}

pub fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message}}))
}
