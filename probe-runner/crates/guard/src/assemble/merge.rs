//! A stream either says a field again, or sends the next piece of it.

use probes::llm::reply::CallParts;
use serde_json::{Map, Value, json};

pub type Object = Map<String, Value>;

/// These hold text that comes in pieces, so two pieces that are alike are both kept.
const TEXT_FIELDS: [&str; 12] = [
    "arguments",
    "content",
    "data",
    "input",
    "reasoning",
    "reasoning_content",
    "reasoning_text",
    "refusal",
    "summary",
    "text",
    "thinking",
    "transcript",
];
/// These say what a thing is, so the first value stands.
const LABEL_FIELDS: [&str; 4] = ["format", "id", "role", "type"];

/// Takes a field that was said again. Servers pad their events with blank fields, which replace nothing.
pub fn restate(whole: &mut Object, name: &str, value: &Value) {
    match (whole.get_mut(name), value) {
        (Some(Value::Object(earlier)), Value::Object(fields)) => restate_all(earlier, fields),
        (Some(_), later) if is_blank(later) => {}
        _ => {
            whole.insert(name.to_owned(), value.clone());
        }
    }
}

pub fn restate_all(whole: &mut Object, fields: &Object) {
    for (name, value) in fields {
        restate(whole, name, value);
    }
}

/// Takes the next piece of a field.
pub fn extend(whole: &mut Object, name: &str, piece: &Value) {
    match (whole.get_mut(name), piece) {
        (Some(Value::String(text)), Value::String(more)) => extend_text(text, name, more),
        (Some(Value::Object(fields)), Value::Object(more)) => extend_all(fields, more),
        (Some(Value::Array(items)), Value::Array(more)) => extend_items(items, name, more),
        (Some(Value::Array(blocks)), Value::String(text)) => {
            extend_items(blocks, name, &as_blocks(text));
        }
        (Some(Value::String(text)), Value::Array(more)) => {
            let mut blocks = as_blocks(text);
            extend_items(&mut blocks, name, more);
            whole.insert(name.to_owned(), blocks.into());
        }
        (None | Some(Value::Null), Value::Array(more)) => {
            let mut items = Vec::new();
            extend_items(&mut items, name, more);
            whole.insert(name.to_owned(), items.into());
        }
        (Some(_), Value::Null) => {}
        _ => {
            whole.insert(name.to_owned(), piece.clone());
        }
    }
}

pub fn extend_all(whole: &mut Object, pieces: &Object) {
    for (name, piece) in pieces {
        extend(whole, name, piece);
    }
}

/// A field that we do not know may be a label that every event repeats, or text in pieces.
fn extend_text(text: &mut String, name: &str, more: &str) {
    let is_labelled = LABEL_FIELDS.contains(&name) && !text.is_empty();
    let is_repeated = !TEXT_FIELDS.contains(&name) && text == more;
    if !is_labelled && !is_repeated {
        text.push_str(more);
    }
}

/// Mistral's content is a list of blocks while the model thinks, and plain text after that.
fn as_blocks(text: &str) -> Vec<Value> {
    if text.is_empty() {
        return Vec::new();
    }
    vec![json!({ "type": "text", "text": text })]
}

fn extend_items(items: &mut Vec<Value>, name: &str, pieces: &[Value]) {
    for piece in pieces {
        let continued = match name {
            "tool_calls" => CallParts::of(piece).continued_call(items.iter().map(CallParts::of)),
            // Each comes whole, and may have the index of the one before.
            "images" => None,
            _ => continued_item(items, piece),
        };
        match (continued.map(|position| &mut items[position]), piece) {
            (Some(Value::Object(item)), Value::Object(more)) => extend_all(item, more),
            _ => items.push(piece.clone()),
        }
    }
}

fn continued_item(items: &[Value], piece: &Value) -> Option<usize> {
    let index = &piece["index"];
    if index.is_null() {
        let last = items.len().checked_sub(1)?;
        let is_prose = piece["type"] == "text" || piece["type"] == "thinking";
        return (is_prose && items[last]["type"] == piece["type"]).then_some(last);
    }
    let position = items.iter().rposition(|item| item["index"] == *index)?;
    (!starts_another(&items[position], piece)).then_some(position)
}

/// OpenRouter gives its kinds of reasoning the same index.
fn starts_another(item: &Value, piece: &Value) -> bool {
    let differs =
        |name: &str| !is_blank(&piece[name]) && !is_blank(&item[name]) && piece[name] != item[name];
    differs("type") || differs("id")
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}
