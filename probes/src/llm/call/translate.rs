//! A fallback on another wire can serve a plain request, once a few fields have been moved.

use model::provider::Api;
use serde_json::{Map, Value, json};

/// Moves the messages, system prompt and output cap to where `api` wants them. Anything else goes as it was written.
pub fn translate(mut body: Map<String, Value>, api: Api) -> Map<String, Value> {
    if api == Api::Responses {
        rename(&mut body, "messages", "input");
        rename(&mut body, "system", "instructions");
        rename(&mut body, "max_tokens", "max_output_tokens");
        rename(&mut body, "max_completion_tokens", "max_output_tokens");
        return body;
    }
    rename(&mut body, "input", "messages");
    rename(&mut body, "instructions", "system");
    rename(&mut body, "max_output_tokens", "max_tokens");
    if api == Api::Messages {
        rename(&mut body, "max_completion_tokens", "max_tokens");
    }
    if let Some(prompt) = body.get_mut("messages")
        && prompt.is_string()
    {
        *prompt = json!([{ "role": "user", "content": prompt.take() }]);
    }
    place_system_prompt(&mut body, api);
    body
}

fn rename(body: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = body.shift_remove(from) {
        body.insert(to.to_owned(), value);
    }
}

/// The Chat wire takes the system prompt as the first message, and the Messages wire as a field.
fn place_system_prompt(body: &mut Map<String, Value>, api: Api) {
    let mut system = body.shift_remove("system");
    if let Some(Value::Array(messages)) = body.get_mut("messages") {
        if api == Api::Chat
            && let Some(prompt) = system.take()
        {
            messages.insert(0, json!({ "role": "system", "content": prompt }));
        }
        if api == Api::Messages && system.is_none() {
            system = take_system_message(messages);
        }
    }
    if let Some(prompt) = system {
        body.insert("system".to_owned(), prompt);
    }
}

fn take_system_message(messages: &mut Vec<Value>) -> Option<Value> {
    if messages.first()?["role"] != "system" {
        return None;
    }
    let mut message = messages.remove(0);
    Some(message["content"].take())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(api: Api, body: &Value) -> Value {
        let fields = body.as_object().unwrap().clone();
        translate(fields, api).into()
    }

    #[test]
    fn plain_requests_cross_wires() {
        let user = json!({"role": "user", "content": "hi"});
        let chat =
            json!({"messages": [{"role": "system", "content": "be brief"}, user], "max_tokens": 9});
        let messages = json!({"messages": [user], "system": "be brief", "max_tokens": 9});
        let responses = json!({"input": "hi", "instructions": "be brief", "max_output_tokens": 9});
        for body in [&chat, &messages, &responses] {
            assert_eq!(on(Api::Chat, body), chat);
            assert_eq!(on(Api::Messages, body), messages);
        }
        assert_eq!(
            on(Api::Responses, &messages),
            json!({"input": [user], "instructions": "be brief", "max_output_tokens": 9})
        );
    }
}
