//! On the Responses wire the last event holds the whole reply.

use serde_json::Value;

use super::merge::Object;

#[derive(Default)]
pub struct ModelResponse {
    whole: Option<Object>,
    /// Some servers leave the output out of the last event, having sent it item by item.
    finished_items: Vec<Value>,
}

impl ModelResponse {
    pub fn absorb(&mut self, event_type: &str, event: &Object) {
        match event_type {
            "response.output_item.done" => self.finished_items.extend(event.get("item").cloned()),
            "response.completed" | "response.done" | "response.incomplete" | "response.failed" => {
                self.whole = event.get("response").and_then(Value::as_object).cloned();
            }
            _ => {}
        }
    }

    pub fn finish(self) -> Option<Value> {
        let mut response = Value::Object(self.whole?);
        if response["output"].as_array().is_none_or(Vec::is_empty) {
            response["output"] = self.finished_items.into();
        }
        Some(response)
    }
}
