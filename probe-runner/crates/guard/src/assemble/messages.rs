//! On the Messages wire a message opens empty, its blocks are filled in by number, and its ending comes last.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::merge::{Object, extend, restate, restate_all};

#[derive(Default)]
pub struct Message {
    /// There is none until the message has started.
    envelope: Option<Object>,
    blocks: BTreeMap<u64, Block>,
}

#[derive(Default)]
struct Block {
    fields: Object,
    /// A tool's input comes as pieces of JSON text.
    input_json: String,
}

impl Message {
    pub fn absorb(&mut self, event_type: &str, event: &Object) {
        let object = |name: &str| event.get(name).and_then(Value::as_object);
        let index = event.get("index").and_then(Value::as_u64).unwrap_or(0);
        match event_type {
            "message_start" => self.envelope = object("message").cloned(),
            "message" => self.envelope = Some(event.clone()),
            "content_block_start" => {
                let block = self.blocks.entry(index).or_default();
                block.fields = object("content_block").cloned().unwrap_or_default();
            }
            "content_block_delta" => {
                if let Some(delta) = object("delta") {
                    self.blocks.entry(index).or_default().absorb(delta);
                }
            }
            "message_delta" | "message_stop" => self.absorb_ending(event),
            _ => {}
        }
    }

    fn absorb_ending(&mut self, event: &Object) {
        let Some(envelope) = &mut self.envelope else {
            return;
        };
        for (name, value) in event {
            match (name.as_str(), value) {
                ("type", _) => {}
                ("delta", Value::Object(fields)) => restate_all(envelope, fields),
                _ => restate(envelope, name, value),
            }
        }
    }

    pub fn finish(self) -> Option<String> {
        let envelope = self.envelope?;
        let has_hit_its_cap = envelope.get("stop_reason") == Some(&json!("max_tokens"));
        let opening = envelope.get("content").and_then(Value::as_array);
        let mut content: Vec<_> = opening.into_iter().flatten().map(written).collect();
        for block in self.blocks.into_values() {
            content.push(block.finish(has_hit_its_cap)?);
        }
        Some(written_with(&envelope, "content", written(&content)).to_string())
    }
}

impl Block {
    fn absorb(&mut self, delta: &Object) {
        for (name, piece) in delta {
            match (name.as_str(), piece) {
                ("type", Value::String(delta_type)) => self.note_type(delta_type),
                ("partial_json", Value::String(json)) => self.input_json += json,
                ("citation", _) => extend(&mut self.fields, "citations", &json!([piece])),
                _ => extend(&mut self.fields, name, piece),
            }
        }
    }

    /// A server may send a block's pieces without ever starting it.
    fn note_type(&mut self, delta_type: &str) {
        if !self.fields.contains_key("type") {
            let block_type = delta_type.trim_end_matches("_delta");
            self.fields.insert("type".to_owned(), json!(block_type));
        }
    }

    /// The input keeps its text, since a number in it may have more digits than we could hold.
    fn finish(mut self, has_hit_its_cap: bool) -> Option<Box<RawValue>> {
        if self.fields.get("type") == Some(&json!("tool_use")) {
            self.fields.entry("input").or_insert(json!({}));
        }
        // At the output cap a tool's input may stop halfway, and a whole reply then has it empty.
        let may_lack_input = has_hit_its_cap || self.input_json.trim().is_empty();
        match RawValue::from_string(self.input_json) {
            Ok(input) => Some(written_with(&self.fields, "input", input)),
            Err(_) => may_lack_input.then(|| written(&self.fields)),
        }
    }
}

fn written(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("it is JSON already")
}

/// Writes an object with one field set to JSON that is already written.
fn written_with(object: &Object, name: &str, json: Box<RawValue>) -> Box<RawValue> {
    let mut fields: IndexMap<_, _> = object
        .iter()
        .map(|(name, value)| (name.as_str(), written(value)))
        .collect();
    fields.insert(name, json);
    written(&fields)
}
