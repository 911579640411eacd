//! A body is read in chunks of several sizes, and what it comes to is put in a form that a table can hold.

use std::fmt::Write;

use model::provider::Api;
use model::reason::Reason;
use serde_json::Value;

use crate::llm::provider_error::ReplyError;
use crate::llm::reply::{Reply, ReplyReader};

const CHUNK_SIZES: [usize; 3] = [1, 7, usize::MAX];

#[derive(Debug, PartialEq)]
pub enum Outcome<'a> {
    Answer(&'a str),
    /// The model stopped at its output cap after this text.
    Capped(&'a str),
    OnlyReasoning,
    /// Each call is given as its id, its name and its arguments.
    Calls(Vec<[&'a str; 3]>),
    Failed(Reason),
}

impl<'a> Outcome<'a> {
    pub fn of(read: &'a Result<Reply, ReplyError>) -> Self {
        let reply = match read {
            Ok(reply) => reply,
            Err(error) => return Self::Failed(error.failure.reason),
        };
        if !reply.tool_calls.is_empty() {
            let calls = reply.tool_calls.iter();
            return Self::Calls(
                calls
                    .map(|call| [&*call.id, &*call.name, &*call.arguments])
                    .collect(),
            );
        }
        if reply.hit_output_cap() {
            return Self::Capped(&reply.text);
        }
        if reply.text.is_empty() {
            return Self::OnlyReasoning;
        }
        Self::Answer(&reply.text)
    }
}

pub fn read(api: Api, body: &str, chunk_size: usize) -> Result<Reply, ReplyError> {
    let mut reader = ReplyReader::new(api, |_| {});
    for chunk in body.as_bytes().chunks(chunk_size) {
        reader.feed(chunk)?;
    }
    reader.finish(Ok(()))?;
    Ok(reader.into_reply())
}

pub fn stream(events: &[Value]) -> String {
    let mut body = String::new();
    for event in events {
        write!(body, "data: {event}\n\n").unwrap();
    }
    body
}

#[track_caller]
pub fn assert_outcome(api: Api, body: &str, expected: &Outcome) {
    for size in CHUNK_SIZES {
        let read = read(api, body, size);
        assert_eq!(&Outcome::of(&read), expected, "in chunks of {size}: {body}");
    }
}

#[derive(Debug, PartialEq)]
pub struct Tokens {
    pub prompt: Option<u64>,
    pub cached: Option<u64>,
    pub output: Option<u64>,
}

/// Every wire's test of usage reports these counts, each in its own way.
pub const TOKENS: Tokens = Tokens {
    prompt: Some(100),
    cached: Some(60),
    output: Some(5),
};

pub fn tokens_in(api: Api, body: &str) -> Tokens {
    let usage = read(api, body, usize::MAX).unwrap().usage;
    Tokens {
        prompt: usage.prompt_tokens(),
        cached: usage.cached_tokens,
        output: usage.output_tokens,
    }
}
