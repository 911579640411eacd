//! On the Responses wire the last event holds the whole reply.

use serde_json::Value;

use super::merge::Object;

#[derive(Default)]
pub struct ModelResponse {
    whole: Option<Object>,
    /// Some servers leave the output out of the last event, having sent it item by item.
    finished_items: Vec<Value>,
    has_had_pieces: bool,
}

impl ModelResponse {
    pub fn absorb(&mut self, event_type: &str, event: &Object) {
        match event_type {
            "response.output_item.done" => self.finished_items.extend(event.get("item").cloned()),
            "response.completed" | "response.done" | "response.incomplete" | "response.failed" => {
                self.whole = event.get("response").and_then(Value::as_object).cloned();
            }
            other => self.has_had_pieces |= other.ends_with("delta"),
        }
    }

    pub fn finish(self) -> Option<Value> {
        let mut response = Value::Object(self.whole?);
        if response["output"].as_array().is_none_or(Vec::is_empty) {
            if self.has_had_pieces && self.finished_items.is_empty() {
                return None;
            }
            response["output"] = self.finished_items.into();
        }
        Some(response)
    }
}
