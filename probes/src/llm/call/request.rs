//! A unit's request is a prompt, or a JSON body that the user wrote.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use warden::files;

use super::translate::translate;
use crate::llm::endpoint::Endpoint;
use crate::llm::truncation::TextSize;

pub const LARGEST_INPUT: u64 = 32 * files::MIB;
/// Escaping makes a control character six bytes long.
const LARGEST_CHECKPOINT: u64 = 6 * LARGEST_INPUT + 64;
/// These fields hold the text that the model must read. Images, tools and earlier reasoning are left out, since what
/// they cost in tokens is not known.
const TEXT_FIELDS: [&str; 7] = [
    "messages",
    "input",
    "system",
    "instructions",
    "content",
    "text",
    "output",
];

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UnitRequest {
    Prompt(String),
    Body(Map<String, Value>),
}

pub fn read_checkpoint(path: &Path) -> io::Result<UnitRequest> {
    let bytes = files::read_bytes(path, LARGEST_CHECKPOINT)?;
    Ok(serde_json::from_slice(&bytes)?)
}

impl UnitRequest {
    pub(super) fn text_size(&self) -> TextSize {
        let mut size = TextSize::default();
        match self {
            Self::Prompt(prompt) => size.add(prompt),
            Self::Body(body) => measure_fields(body, &mut size),
        }
        size
    }

    pub(super) fn into_body(self, endpoint: &Endpoint) -> Map<String, Value> {
        match self {
            Self::Prompt(prompt) => endpoint.body_for(prompt, None),
            Self::Body(own_fields) => {
                let mut body = endpoint.extra_body.clone();
                body.extend(own_fields);
                translate(body, endpoint.api)
            }
        }
    }
}

fn measure_fields(fields: &Map<String, Value>, size: &mut TextSize) {
    for name in TEXT_FIELDS {
        if let Some(value) = fields.get(name) {
            measure(value, size);
        }
    }
}

fn measure(value: &Value, size: &mut TextSize) {
    match value {
        Value::String(text) => {
            // A chat template drops the reasoning of earlier turns.
            let after_reasoning = text.rsplit("</think>").next().unwrap_or_default();
            size.add(after_reasoning);
        }
        Value::Array(items) => {
            for item in items {
                measure(item, size);
            }
        }
        Value::Object(fields) if value["type"] != "reasoning" => measure_fields(fields, size),
        _ => {}
    }
}
