//! Servers leave fields out, set them to null and change their types, so a field that does not fit reads as empty.

use serde_json::Value;

pub fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

pub fn nonempty_text(field: &Value) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

pub fn items(field: &Value) -> &[Value] {
    field.as_array().map_or(&[], Vec::as_slice)
}

pub fn is_nonempty_object(field: &Value) -> bool {
    field.as_object().is_some_and(|fields| !fields.is_empty())
}
