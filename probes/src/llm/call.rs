//! One unit of real work: send a checkpointed request and write the reply.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::exchange::{Answer, exchange};
use super::reply::ToolCall;
use super::{Api, Endpoint};
use crate::observe::LOCAL_FAULT;
use crate::redact::Redactor;
use crate::{Finding, Reason, Reporter, files, id, words};

pub const LARGEST_INPUT: u64 = 32 * files::MIB;
/// The detail that says whether the answer stopped at its output cap.
pub const CAPPED: &str = "capped";
/// In any language, with room to spare.
const MOST_LETTERS_PER_TOKEN: u64 = 10;
/// A lower count is a gateway's mistake, not a truncation.
const SMALLEST_WINDOW: u64 = 500;
/// Local servers take a word such as "ollama" for a key, and an answer may use that word.
const SHORTEST_REAL_KEY: usize = 16;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Prompt(String),
    Body(Map<String, Value>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub endpoint: Endpoint,
    /// Holds the `Request`.
    pub checkpoint: PathBuf,
    /// Its existence marks the unit as finished, so it is written last.
    pub reply: PathBuf,
    pub tool_calls: PathBuf,
}

pub fn read_checkpoint(path: &Path) -> std::io::Result<Request> {
    // Escaping makes a control character six bytes long.
    Ok(serde_json::from_slice(&files::read_bytes(path, 6 * LARGEST_INPUT + 64)?)?)
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Finding> {
    let failed = |path: &Path, error| {
        reporter.detail(LOCAL_FAULT, true);
        Finding::config(format!("{}: {error}", path.display()))
    };
    let request = read_checkpoint(&spec.checkpoint).map_err(|error| failed(&spec.checkpoint, error))?;
    // A JSON body may hold images, whose size says nothing about tokens.
    let letters = if let Request::Prompt(prompt) = &request {
        prompt.chars().filter(|letter| letter.is_alphanumeric()).count() as u64
    } else {
        0
    };
    let body = match request {
        Request::Prompt(prompt) => spec.endpoint.body_for(prompt, None),
        Request::Body(own) => {
            let mut body = Map::new();
            spec.endpoint.add_extras(&mut body);
            body.extend(own);
            translate(body, spec.endpoint.api)
        }
    };
    let Answer { reply, .. } = exchange(&spec.endpoint, body, &id::new(), reporter).await?;
    if let Some(tokens) =
        reply.prompt_tokens().filter(|tokens| (SMALLEST_WINDOW..letters / MOST_LETTERS_PER_TOKEN).contains(tokens))
    {
        return Err(Finding::new(
            Reason::Truncated,
            format!("the provider read only {tokens} tokens of {} letters", words::count(letters)),
        ));
    }
    if !reply.tool_calls.iter().all(ToolCall::is_whole) {
        return Err(
            Finding::new(Reason::Cut, "a tool call's arguments are not whole JSON").advise("Raise the output cap.")
        );
    }
    let text = without_thinking(&reply.text);
    if text.trim().is_empty() && reply.tool_calls.is_empty() {
        return Err(Finding::new(Reason::Empty, "the model reasoned but gave no answer")
            .advise("Raise the output cap in the request or in the provider's extra_body."));
    }

    let mut redactor = Redactor::default();
    spec.endpoint.key.iter().filter(|key| key.len() >= SHORTEST_REAL_KEY).for_each(|key| redactor.add(key));
    let write = |path: &Path, text: &str| {
        files::write_atomically(path, redactor.text(text).as_bytes(), 0o666).map_err(|error| failed(path, error))
    };
    if !reply.tool_calls.is_empty() {
        write(&spec.tool_calls, &serde_json::to_string_pretty(&reply.tool_calls).expect("tool calls are plain data"))?;
    }
    write(&spec.reply, text)?;
    reporter.detail(CAPPED, reply.hit_output_cap());
    let cap = if reply.hit_output_cap() { "; the model stopped at its output cap" } else { "" };
    Ok(Finding::new(
        Reason::Ok,
        format!("wrote {} chars to {}{cap}", words::count(text.chars().count() as u64), spec.reply.display()),
    ))
}

/// Some models put their reasoning in front of the answer, in tags.
fn without_thinking(text: &str) -> &str {
    match text.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").map_or("", |(_, answer)| answer.trim_start()),
        // A chat template may have sent the opening tag itself.
        None => text
            .split_once("</think>\n")
            .filter(|(before, _)| !before.contains("<think>"))
            .map_or(text, |(_, answer)| answer.trim_start()),
    }
}

/// Moves the messages, system prompt and output cap to where `api` wants them, so that a fallback on another wire can
/// serve a plain request. Anything else goes as it was written.
fn translate(mut body: Map<String, Value>, api: Api) -> Map<String, Value> {
    let renames: &[(&str, &str)] = match api {
        Api::Chat => &[("input", "messages"), ("instructions", "system"), ("max_output_tokens", "max_tokens")],
        Api::Messages => &[
            ("input", "messages"),
            ("instructions", "system"),
            ("max_output_tokens", "max_tokens"),
            ("max_completion_tokens", "max_tokens"),
        ],
        Api::Responses => &[
            ("messages", "input"),
            ("system", "instructions"),
            ("max_tokens", "max_output_tokens"),
            ("max_completion_tokens", "max_output_tokens"),
        ],
    };
    for (from, to) in renames {
        let value = body.shift_remove(*from);
        body.extend(value.map(|value| ((*to).to_owned(), value)));
    }
    let mut system = if api == Api::Responses { None } else { body.shift_remove("system") };
    if let Some(messages) = body.get_mut("messages") {
        if messages.is_string() {
            *messages = serde_json::json!([{ "role": "user", "content": messages.take() }]);
        }
        match (api, messages.as_array_mut()) {
            (Api::Chat, Some(list)) => {
                _ = list.splice(..0, system.take().map(|text| serde_json::json!({ "role": "system", "content": text })))
            }
            (Api::Messages, Some(list))
                if system.is_none() && list.first().is_some_and(|first| first["role"] == "system") =>
            {
                system = Some(list.remove(0)["content"].take());
            }
            _ => {}
        }
    }
    body.extend(system.map(|system| ("system".to_owned(), system)));
    body
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn plain_requests_cross_wires() {
        let user = json!({"role": "user", "content": "hi"});
        let chat = json!({"messages": [{"role": "system", "content": "be brief"}, user], "max_tokens": 9});
        let messages = json!({"messages": [user], "system": "be brief", "max_tokens": 9});
        let responses = json!({"input": "hi", "instructions": "be brief", "max_output_tokens": 9});
        let on = |api, body: &Value| Value::from(translate(body.as_object().unwrap().clone(), api));
        for body in [&chat, &messages, &responses] {
            assert_eq!(on(Api::Chat, body), chat);
            assert_eq!(on(Api::Messages, body), messages);
        }
        assert_eq!(
            on(Api::Responses, &messages),
            json!({"input": [user], "instructions": "be brief", "max_output_tokens": 9})
        );
    }
}
