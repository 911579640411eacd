//! On the Chat Completions wire each chunk repeats the envelope, and brings a piece of each choice's message.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::merge::{Object, extend, extend_all, restate};

#[derive(Default)]
pub struct ChatCompletion {
    envelope: Object,
    choices: BTreeMap<u64, Choice>,
}

#[derive(Default)]
struct Choice {
    fields: Object,
    from_deltas: Object,
    /// Some servers end a stream by repeating the whole message, and some send nothing but that.
    repeated: Option<Object>,
}

impl ChatCompletion {
    pub fn absorb(&mut self, chunk: &Object) {
        for (name, value) in chunk {
            match name.as_str() {
                "choices" => self.absorb_choices(value),
                // This pads a chunk to hide its length.
                "obfuscation" => {}
                _ => restate(&mut self.envelope, name, value),
            }
        }
    }

    fn absorb_choices(&mut self, choices: &Value) {
        let choices = choices.as_array().into_iter().flatten();
        for piece in choices.filter_map(Value::as_object) {
            let index = piece.get("index").and_then(Value::as_u64).unwrap_or(0);
            let choice = self.choices.entry(index).or_default();
            for (name, value) in piece {
                match (name.as_str(), value) {
                    ("delta", Value::Object(delta)) => extend_all(&mut choice.from_deltas, delta),
                    ("message", Value::Object(whole)) => choice.repeated = Some(whole.clone()),
                    ("delta" | "message", _) => {}
                    // Moonshot streams its usage here, and has it in the envelope of a whole reply.
                    ("usage", _) => restate(&mut self.envelope, name, value),
                    ("logprobs" | "token_ids", _) => extend(&mut choice.fields, name, value),
                    _ => restate(&mut choice.fields, name, value),
                }
            }
        }
    }

    pub fn finish(self) -> Option<Value> {
        if self.choices.is_empty() {
            return None;
        }
        let choices = self.choices.into_iter();
        let choices = choices.map(|(index, choice)| choice.finish(index));
        let mut completion = Value::Object(self.envelope);
        completion["object"] = json!("chat.completion");
        completion["choices"] = choices.collect();
        Some(completion)
    }
}

impl Choice {
    fn finish(mut self, index: u64) -> Value {
        let mut message = match self.repeated {
            Some(whole) if !has_output(&self.from_deltas) => whole,
            _ => self.from_deltas,
        };
        if message.get("role").is_none_or(Value::is_null) {
            message.insert("role".to_owned(), json!("assistant"));
        }
        message.entry("content").or_insert(Value::Null);
        forget_indexes_of_tool_calls(&mut message);
        self.fields.entry("finish_reason").or_insert(Value::Null);
        let mut choice = Value::Object(self.fields);
        choice["index"] = json!(index);
        choice["message"] = Value::Object(message);
        choice
    }
}

fn has_output(message: &Object) -> bool {
    let mut fields = message.iter().filter(|(name, _)| *name != "role");
    fields.any(|(_, value)| match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => true,
    })
}

/// Only a stream numbers its tool calls, and a client may send the message back to a provider that is strict.
fn forget_indexes_of_tool_calls(message: &mut Object) {
    let Some(Value::Array(calls)) = message.get_mut("tool_calls") else {
        return;
    };
    for call in calls.iter_mut().filter_map(Value::as_object_mut) {
        call.shift_remove("index");
    }
}
