//! These are well-formed answers on each of the three wires: chat, messages and responses.

use serde_json::{Value, json};

use crate::reply::Reply;
use crate::request::{BYTES_PER_TOKEN, Request};

/// Says what a model that read the whole prompt would say.
pub fn healthy(request: &Request) -> Reply {
    let code_words = request.code_words();
    let text = if code_words.is_empty() {
        "This is a simulated answer.".to_owned()
    } else {
        code_words.join(", ")
    };
    answer(request, &text, Some(request.prompt_tokens()))
}

/// Answers on the wire that the path names, as a stream if the request asks for that.
pub fn answer(request: &Request, text: &str, prompt_tokens: Option<usize>) -> Reply {
    let answer = Answer {
        model: &request.json["model"],
        text,
        prompt_tokens,
    };
    let encoded = if request.path.ends_with("/messages") {
        answer.on_messages_wire()
    } else if request.path.ends_with("/responses") {
        answer.on_responses_wire()
    } else {
        answer.on_chat_wire()
    };
    if request.wants_stream() {
        Reply::stream().send(encoded.stream)
    } else {
        Reply::json(200, encoded.whole)
    }
}

/// Writes one server-sent event, named after the data's `type` if it has one.
pub fn event(data: &Value) -> String {
    match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    }
}

pub fn events(data: &[Value]) -> String {
    data.iter().map(event).collect()
}

pub fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message}}))
}

struct Answer<'a> {
    model: &'a Value,
    text: &'a str,
    /// Without this, the answer reports no usage.
    prompt_tokens: Option<usize>,
}

/// This holds an answer in both of the forms that a wire has.
struct Encoded {
    whole: Value,
    stream: String,
}

impl Answer<'_> {
    fn on_chat_wire(&self) -> Encoded {
        let message = json!({"role": "assistant", "content": self.text});
        let usage = self.chat_usage();
        let whole = self.chat_object(
            "chat.completion",
            &json!([{"index": 0, "message": message, "finish_reason": "stop"}]),
            &usage,
        );
        let text = json!([{"index": 0, "delta": message, "finish_reason": null}]);
        let finish = json!([{"index": 0, "delta": {}, "finish_reason": "stop"}]);
        let chunks = events(&[
            self.chat_object("chat.completion.chunk", &text, &Value::Null),
            self.chat_object("chat.completion.chunk", &finish, &Value::Null),
            self.chat_object("chat.completion.chunk", &json!([]), &usage),
        ]);
        let stream = chunks + "data: [DONE]\n\n";
        Encoded { whole, stream }
    }

    fn on_messages_wire(&self) -> Encoded {
        let usage = self.usage();
        let whole = json!({
            "id": "msg_simulated",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [{"type": "text", "text": self.text}],
            "stop_reason": "end_turn",
            "usage": usage,
        });
        let start =
            json!({"id": "msg_simulated", "type": "message", "content": [], "usage": usage});
        let block = json!({"type": "text", "text": ""});
        let delta = json!({"type": "text_delta", "text": self.text});
        let stream = events(&[
            json!({"type": "message_start", "message": start}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn"},
                "usage": {"output_tokens": self.output_tokens()},
            }),
            json!({"type": "message_stop"}),
        ]);
        Encoded { whole, stream }
    }

    fn on_responses_wire(&self) -> Encoded {
        let content = json!([{"type": "output_text", "text": self.text}]);
        let whole = json!({
            "id": "resp_simulated",
            "object": "response",
            "status": "completed",
            "model": self.model,
            "error": null,
            "output": [{"type": "message", "content": content}],
            "usage": self.usage(),
        });
        let start = json!({"id": "resp_simulated", "status": "in_progress", "output": []});
        let stream = events(&[
            json!({"type": "response.created", "response": start}),
            json!({"type": "response.output_text.delta", "delta": self.text}),
            json!({"type": "response.completed", "response": whole}),
        ]);
        Encoded { whole, stream }
    }

    fn chat_object(&self, object: &str, choices: &Value, usage: &Value) -> Value {
        json!({
            "id": "chatcmpl-simulated",
            "object": object,
            "created": 0,
            "model": self.model,
            "choices": choices,
            "usage": usage,
        })
    }

    fn chat_usage(&self) -> Value {
        let Some(prompt_tokens) = self.prompt_tokens else {
            return Value::Null;
        };
        json!({
            "prompt_tokens": prompt_tokens,
            "completion_tokens": self.output_tokens(),
            "total_tokens": prompt_tokens + self.output_tokens(),
        })
    }

    /// The messages and responses wires report usage alike.
    fn usage(&self) -> Value {
        let Some(prompt_tokens) = self.prompt_tokens else {
            return Value::Null;
        };
        json!({"input_tokens": prompt_tokens, "output_tokens": self.output_tokens()})
    }

    fn output_tokens(&self) -> usize {
        self.text.len().div_ceil(BYTES_PER_TOKEN)
    }
}
