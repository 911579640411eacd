//! An input file is a JSON request body if it has `messages` or `input`, and otherwise a prompt.

use std::io;
use std::path::Path;

use probes::llm::call::{LARGEST_INPUT, UnitRequest};
use serde_json::{Map, Value};
use warden::files;

#[derive(Debug, thiserror::Error)]
pub enum BadInput {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("a JSON request needs `messages` or `input`")]
    NotARequest,
    #[error("it is not a JSON request: {0}")]
    NotJson(serde_json::Error),
}

pub struct Input {
    pub request: UnitRequest,
    pub chars: u64,
}

impl Input {
    pub fn read(path: &Path) -> Result<Self, BadInput> {
        let text = files::read_text(path, LARGEST_INPUT)?;
        if text.trim().is_empty() {
            return Err(BadInput::Empty);
        }
        let chars = text.chars().count() as u64;
        let request = match parse_body(&text) {
            Ok(body) => UnitRequest::Body(body),
            Err(why) if is_named_json(path) => return Err(why),
            Err(_) => UnitRequest::Prompt(text),
        };
        Ok(Self { request, chars })
    }

    pub fn allows_streaming(&self) -> bool {
        match &self.request {
            UnitRequest::Body(body) => body.get("stream") != Some(&Value::Bool(false)),
            UnitRequest::Prompt(_) => true,
        }
    }
}

fn parse_body(text: &str) -> Result<Map<String, Value>, BadInput> {
    let body: Map<String, Value> = serde_json::from_str(text).map_err(BadInput::NotJson)?;
    if body.contains_key("messages") || body.contains_key("input") {
        Ok(body)
    } else {
        Err(BadInput::NotARequest)
    }
}

fn is_named_json(path: &Path) -> bool {
    let extension = path.extension();
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}
