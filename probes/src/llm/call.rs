//! One unit of real work: send a checkpointed request and write the reply.

use std::path::{Path, PathBuf};

use model::finding::{Failure, Finding};
use model::provider::Api;
use model::reason::Reason;
use model::redact::Redactor;
use model::secret::Secret;
use model::text::human;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use warden::{files, id};

use super::Endpoint;
use super::exchange::{Answer, exchange};
use super::reply::{Reply, ToolCall};
use super::truncation::TextSize;
use crate::reporter::{Reporter, Update};

pub const LARGEST_INPUT: u64 = 32 * files::MIB;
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
    pub thinking: PathBuf,
    /// Holds the `Source` of the reply.
    pub source: PathBuf,
    pub author: Author,
}

/// Who is asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub provider: String,
    pub host: String,
    pub model: String,
}

/// Where a reply came from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Provenance {
    #[serde(flatten)]
    pub author: Author,
    /// The answer stopped at its output cap.
    pub capped: bool,
}

impl std::fmt::Display for Author {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} {}", self.provider, self.model)?;
        if self.host == self.provider {
            Ok(())
        } else {
            write!(formatter, " at {}", self.host)
        }
    }
}

pub fn read_checkpoint(path: &Path) -> std::io::Result<Request> {
    // Escaping makes a control character six bytes long.
    Ok(serde_json::from_slice(&files::read_bytes(
        path,
        6 * LARGEST_INPUT + 64,
    )?)?)
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Failure> {
    let failed = |path: &Path, error| {
        reporter.queue(&Update::LocalFault);
        Failure::config(format!("{}: {error}", path.display()))
    };
    let request =
        read_checkpoint(&spec.checkpoint).map_err(|error| failed(&spec.checkpoint, error))?;
    let mut size = TextSize::default();
    match &request {
        Request::Prompt(prompt) => size.add(prompt),
        Request::Body(body) => measure_text(body, &mut size),
    }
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
    if let Some(tokens) = reply
        .prompt_tokens()
        .filter(|tokens| size.is_more_than(*tokens))
    {
        let summary = format!(
            "the provider read only {tokens} tokens of {} chars",
            human::count(size.chars)
        );
        return Err(Failure::new(Reason::Truncated, summary));
    }
    if !reply.tool_calls.iter().all(ToolCall::is_whole) {
        return Err(
            Failure::new(Reason::Cut, "a tool call's arguments are not whole JSON")
                .advise("Raise the output cap."),
        );
    }
    let Parts {
        presumed_thinking,
        answer: text,
    } = Parts::of(&reply);
    if text.trim().is_empty() && reply.tool_calls.is_empty() {
        return Err(
            Failure::new(Reason::Empty, "the model reasoned but gave no answer")
                .advise("Raise the output cap in the request or in the provider's extra_body."),
        );
    }

    let mut redactor = Redactor::default();
    spec.endpoint
        .key
        .iter()
        .map(Secret::expose)
        .filter(|key| key.len() >= SHORTEST_REAL_KEY)
        .for_each(|key| redactor.add(key));
    let write = |path: &Path, text: &str| {
        files::write_atomically(path, redactor.text(text).as_bytes(), 0o666)
            .map_err(|error| failed(path, error))
    };
    if !reply.tool_calls.is_empty() {
        write(
            &spec.tool_calls,
            &serde_json::to_string_pretty(&reply.tool_calls).expect("tool calls are plain data"),
        )?;
    }
    if let Some(thinking) = presumed_thinking {
        write(&spec.thinking, thinking)?;
    }
    let source = Provenance {
        author: spec.author.clone(),
        capped: reply.hit_output_cap(),
    };
    write(
        &spec.source,
        &serde_json::to_string(&source).expect("a source is plain data"),
    )?;
    write(&spec.reply, text)?;
    reporter.evidence("capped", reply.hit_output_cap());
    let cap = if reply.hit_output_cap() {
        "; the model stopped at its output cap"
    } else {
        ""
    };
    Ok(Finding::new(
        Reason::Ok,
        format!(
            "wrote {} chars to {}{cap}",
            human::count(text.chars().count() as u64),
            spec.reply.display()
        ),
    ))
}

/// Adds the text that the model must read. Images, tools and earlier reasoning are left out, since what they cost
/// in tokens is not known.
fn measure_text(fields: &Map<String, Value>, size: &mut TextSize) {
    fn measure(value: &Value, size: &mut TextSize) {
        match value {
            // A chat template drops the reasoning of earlier turns.
            Value::String(text) => size.add(text.rsplit("</think>").next().unwrap_or_default()),
            Value::Array(items) => items.iter().for_each(|item| measure(item, size)),
            Value::Object(fields) if value["type"] != "reasoning" => measure_text(fields, size),
            _ => {}
        }
    }
    for name in [
        "messages",
        "input",
        "system",
        "instructions",
        "content",
        "text",
        "output",
    ] {
        if let Some(value) = fields.get(name) {
            measure(value, size);
        }
    }
}

/// Some models put their reasoning in front of the answer, in tags.
struct Parts<'a> {
    /// An answer may only be speaking of the tags, so it is kept beside the answer.
    presumed_thinking: Option<&'a str>,
    answer: &'a str,
}

impl<'a> Parts<'a> {
    fn of(reply: &'a Reply) -> Self {
        let text = reply.text.as_str();
        if let Some((thinking, answer)) = reply.tagged_thinking() {
            return Self {
                presumed_thinking: Some(thinking),
                answer: answer.trim_start(),
            };
        }
        // A chat template may have sent the opening tag itself. The model then closes it on a line of its own, and
        // leaves a blank line before the answer.
        let could_be_thinking = |before: &str| {
            let is_in_code_block = before.matches("```").count() % 2 == 1;
            reply.reasoning.is_empty() && !is_in_code_block && !before.contains("think>")
        };
        match text.split_once("\n</think>\n\n") {
            Some((before, answer)) if could_be_thinking(before) && !answer.trim().is_empty() => {
                Self {
                    presumed_thinking: Some(before),
                    answer: answer.trim_start(),
                }
            }
            _ => Self {
                presumed_thinking: None,
                answer: text,
            },
        }
    }
}

/// Moves the messages, system prompt and output cap to where `api` wants them, so that a fallback on another wire can
/// serve a plain request. Anything else goes as it was written.
fn translate(mut body: Map<String, Value>, api: Api) -> Map<String, Value> {
    let renames: &[(&str, &str)] = match api {
        Api::Chat => &[
            ("input", "messages"),
            ("instructions", "system"),
            ("max_output_tokens", "max_tokens"),
        ],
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
    let mut system = if api == Api::Responses {
        None
    } else {
        body.shift_remove("system")
    };
    if let Some(messages) = body.get_mut("messages") {
        if messages.is_string() {
            *messages = serde_json::json!([{ "role": "user", "content": messages.take() }]);
        }
        match (api, messages.as_array_mut()) {
            (Api::Chat, Some(list)) => {
                _ = list.splice(
                    ..0,
                    system
                        .take()
                        .map(|text| serde_json::json!({ "role": "system", "content": text })),
                )
            }
            (Api::Messages, Some(list))
                if system.is_none()
                    && list.first().is_some_and(|first| first["role"] == "system") =>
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
        let chat =
            json!({"messages": [{"role": "system", "content": "be brief"}, user], "max_tokens": 9});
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
