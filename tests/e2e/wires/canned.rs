//! These probe a provider that gives one fixed reply, and build such replies.

use serde_json::{Value, json};
use simulator::{Reply, wire};

use crate::support::{Sandbox, llm_probe, serve};

pub const USAGE: &str =
    "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":100,\"completion_tokens\":9}}\n\n";
pub const DONE: &str = "data: [DONE]\n\n";

/// A fixed reply cannot repeat code words, so none is asked for.
#[track_caller]
pub fn assert_reason(
    api: &str,
    reason: &str,
    reply: impl Fn() -> Reply + Send + Sync + 'static,
) -> Value {
    let server = serve(move |_| reply());
    let probe = llm_probe(&server, "m");
    let line = format!("{probe} --api {api} --size 400 --no-record --timeout 20s");
    Sandbox::with_config("probes.large-context.code_words = 0").expect(&line, reason)
}

/// Makes one event of a chat stream.
pub fn chunk(delta: &Value, finish: Option<&str>) -> String {
    wire::event(&json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
}

pub fn content_chunk(content: &str) -> String {
    chunk(&json!({"content": content}), None)
}

pub fn finish_chunk(finish: &str) -> String {
    chunk(&json!({}), Some(finish))
}
