//! These write a stream, and read it through the real parser in chunks of any length.

use model::provider::Api;
use probes::llm::reply::ReplyReader;
use proptest::prelude::*;
use serde_json::Value;

use crate::assemble::Assembler;

/// This text has what JSON and the framing of events could each get wrong.
pub fn awkward_text() -> impl Strategy<Value = String> {
    "[a汉😀 \n\r\"\\\\:{]{0,10}[a-z]"
}

pub fn lengths() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..40usize, 1..6)
}

/// Cuts text into pieces of these many characters, in turn.
pub fn pieces(text: &str, lengths: &[usize]) -> Vec<String> {
    let mut letters = text.chars().peekable();
    let mut lengths = lengths.iter().cycle();
    let mut pieces = Vec::new();
    while letters.peek().is_some() {
        let length = 1 + lengths.next().unwrap() % 3;
        pieces.push(letters.by_ref().take(length).collect());
    }
    pieces
}

pub fn assembled(api: Api, events: &[Value]) -> Option<Value> {
    assembled_in_chunks(api, events, &[usize::MAX])
}

pub fn assembled_in_chunks(api: Api, events: &[Value], lengths: &[usize]) -> Option<Value> {
    let text = assembled_text(api, events, lengths)?;
    Some(serde_json::from_str(&text).unwrap())
}

pub fn assembled_text(api: Api, events: &[Value], lengths: &[usize]) -> Option<String> {
    let mut stream = String::new();
    for event in events {
        stream.extend([": keep-alive\r\n\r\ndata: ", &event.to_string(), "\n\n"]);
    }
    let mut assembler = Assembler::new(api);
    let mut reader = ReplyReader::new(api, |piece| assembler.absorb(piece));
    let mut rest = stream.as_bytes();
    for &length in lengths.iter().cycle() {
        let (chunk, later) = rest.split_at(length.min(rest.len()));
        reader.feed(chunk).unwrap();
        rest = later;
        if rest.is_empty() {
            break;
        }
    }
    reader.finish(Ok(())).unwrap();
    assembler.finish()
}
