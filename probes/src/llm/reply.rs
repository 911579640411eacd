//! Gathers a reply from any wire, streamed or whole, into one shape that is judged once.

use model::finding::Failure;
use model::provider::Api;
use model::reason::Reason;
use serde::Serialize;
use serde_json::Value;

use super::failure;

/// Gateways make up their own finish reasons, such as `error_finish`, so these are looked for anywhere in one.
const FAILED_ENDINGS: [(Reason, &[&str]); 7] = [
    (
        Reason::Refused,
        &[
            "content_filter",
            "refusal",
            "sensitive",
            "safety",
            "prohibited",
            "recitation",
            "block",
            "guardrail",
            "spii",
        ],
    ),
    (
        Reason::Overloaded,
        &["insufficient_system_resource", "overload"],
    ),
    (Reason::TooLarge, &["context_window_exceeded"]),
    (Reason::RateLimit, &["rate_limit", "throttl"]),
    (Reason::Deadline, &["timeout", "timed_out"]),
    (
        Reason::ServerError,
        &["error", "fail", "exception", "malformed"],
    ),
    (
        Reason::Cut,
        &[
            "abort",
            "cancel",
            "interrupt",
            "incomplete",
            "in_progress",
            "queued",
            "other",
        ],
    ),
];

#[derive(Debug, Default, Serialize)]
pub struct ToolCall {
    /// The number under which a stream sends its pieces.
    #[serde(skip)]
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl ToolCall {
    pub fn is_whole(&self) -> bool {
        self.arguments.trim().is_empty()
            || serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok()
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    pub id: Option<String>,
    pub model: Option<String>,
    pub text: String,
    pub reasoning: String,
    /// Reasoning that the provider does not show.
    hidden_reasoning: bool,
    refusal: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish_reason: Option<String>,
    /// The stream's own end marker has come.
    pub terminated: bool,
    /// Something in the shape of this wire has come.
    recognised: bool,
    /// Input tokens; on the Messages wire also those written to and read from the cache, which it counts apart.
    input_tokens: [u64; 3],
    pub cached_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl Reply {
    /// Takes in one stream event, or a whole reply.
    pub fn absorb(&mut self, api: Api, value: &Value, event_name: &[u8]) -> Result<(), Failure> {
        if let Some(failure) = failure::reported_in(value, event_name) {
            self.identify(value);
            return Err(failure);
        }
        let kind = value["type"]
            .as_str()
            .or(str::from_utf8(event_name).ok())
            .unwrap_or_default();
        match api {
            Api::Chat => self.chat(value),
            Api::Messages => self.messages(kind, value),
            Api::Responses => self.responses(kind, value),
        }
        Ok(())
    }

    pub fn prompt_tokens(&self) -> Option<u64> {
        Some(self.input_tokens.into_iter().fold(0, u64::saturating_add))
            .filter(|tokens| *tokens > 0)
    }

    /// The model has produced something. Keep-alives, pings and role announcements are not that.
    pub fn has_output(&self) -> bool {
        let shown = [&self.text, &self.reasoning, &self.refusal]
            .iter()
            .any(|text| !text.trim().is_empty());
        shown || self.hidden_reasoning || !self.tool_calls.is_empty()
    }

    /// The reasoning and the answer, if the text opens with `<think>`. Reasoning that is never closed leaves no answer.
    pub fn tagged_thinking(&self) -> Option<(&str, &str)> {
        let rest = self.text.trim_start().strip_prefix("<think>")?;
        Some(rest.split_once("</think>").unwrap_or((rest, "")))
    }

    pub fn has_hidden_reasoning(&self) -> bool {
        self.hidden_reasoning
    }

    pub fn hit_output_cap(&self) -> bool {
        matches!(
            self.finish_reason.as_deref(),
            Some("length" | "model_length" | "max_tokens" | "max_output_tokens")
        )
    }

    pub fn size(&self) -> usize {
        let calls = self.tool_calls.iter().map(|call| {
            size_of::<ToolCall>() + call.id.len() + call.name.len() + call.arguments.len()
        });
        self.text.len() + self.reasoning.len() + self.refusal.len() + calls.sum::<usize>()
    }

    /// Whether this is a complete answer, once no more will come.
    pub fn check(&self) -> Result<(), Failure> {
        let fail = |reason, summary: &str| Err(Failure::new(reason, summary));
        if !self.refusal.is_empty() {
            return fail(
                Reason::Refused,
                &format!("the model refused: {}", self.refusal),
            );
        }
        if let Some(failure) = self.failed_ending() {
            return Err(failure);
        }
        if self.finish_reason.is_none() && !self.terminated {
            return fail(
                Reason::Cut,
                "the stream ended with no finish reason and no terminator",
            );
        }
        if self.has_output() || (self.hit_output_cap() && self.output_tokens > Some(0)) {
            return Ok(());
        }
        fail(Reason::Empty, "HTTP 200, but the model produced nothing")
    }

    fn failed_ending(&self) -> Option<Failure> {
        let finish = self.finish_reason.as_deref()?;
        let reason = failure_named_by(finish)?;
        // A relay may stream its upstream's error as the answer. The model's own prose must not be read as one.
        let relayed = serde_json::from_str(&self.text)
            .ok()
            .and_then(|value| failure::reported_in(&value, b""));
        let relayed = relayed.filter(|_| reason == Reason::ServerError);
        Some(relayed.unwrap_or_else(|| {
            Failure::new(reason, format!("the provider stopped with `{finish}`"))
        }))
    }

    pub fn is_recognised(&self) -> bool {
        self.recognised
    }

    fn chat(&mut self, value: &Value) {
        self.identify(value);
        self.usage(&value["usage"]);
        self.recognised |= value.get("choices").is_some();
        let choice = &value["choices"][0];
        self.usage(&choice["usage"]);
        if choice["index"].as_u64() > Some(0) {
            return;
        }
        // Some servers end a stream by repeating the whole message.
        let repeated = self.has_output();
        let Some(part) = choice
            .get("delta")
            .filter(|delta| delta.as_object().is_some_and(|fields| !fields.is_empty()))
            .or(choice.get("message").filter(|_| !repeated))
        else {
            return self.finish(&choice["finish_reason"]);
        };
        append(&mut self.text, &part["content"]);
        list(&part["content"]).for_each(|block| self.block(block));
        append(
            &mut self.reasoning,
            if part["reasoning_content"]
                .as_str()
                .is_some_and(|text| !text.is_empty())
            {
                &part["reasoning_content"]
            } else {
                &part["reasoning"]
            },
        );
        append(&mut self.refusal, &part["refusal"]);
        self.hidden_reasoning |= list(&part["reasoning_details"]).count() > 0;
        self.hidden_reasoning |= part["encrypted_content"]
            .as_str()
            .is_some_and(|text| !text.is_empty());
        for call in list(&part["tool_calls"]) {
            let number = call["index"].as_u64();
            let earlier = self
                .tool_calls
                .iter()
                .rposition(|earlier| number.is_some() && earlier.index == number);
            let call_so_far = match earlier {
                Some(position) => &mut self.tool_calls[position],
                None => self.start_tool_call(&call["id"], &call["function"]["name"]),
            };
            call_so_far.index = number;
            append(&mut call_so_far.arguments, &call["function"]["arguments"]);
        }
        self.finish(&choice["finish_reason"]);
    }

    fn messages(&mut self, kind: &str, value: &Value) {
        match kind {
            "message_start" => self.messages("", &value["message"]),
            "content_block_start" => self.block(&value["content_block"]),
            "content_block_delta" => self.block(&value["delta"]),
            "message_delta" => {
                self.finish(&value["delta"]["stop_reason"]);
                self.usage(&value["usage"]);
            }
            "message_stop" => self.terminated = true,
            _ => {
                self.identify(value);
                self.usage(&value["usage"]);
                self.recognised |= value.get("content").is_some() || value["type"] == "message";
                list(&value["content"]).for_each(|block| self.block(block));
                self.finish(&value["stop_reason"]);
            }
        }
    }

    fn responses(&mut self, kind: &str, value: &Value) {
        self.recognised |= kind.starts_with("response.") || value.get("output").is_some();
        let response = value.get("response").unwrap_or(value);
        self.identify(response);
        match kind.strip_prefix("response.") {
            Some("output_text.delta") => append(&mut self.text, &value["delta"]),
            Some("reasoning_text.delta" | "reasoning_summary_text.delta") => {
                append(&mut self.reasoning, &value["delta"])
            }
            Some("refusal.delta") => append(&mut self.refusal, &value["delta"]),
            Some("output_item.done") if value["item"]["type"] != "message" => {
                self.block(&value["item"])
            }
            Some("output_item.done") if self.text.is_empty() && self.refusal.is_empty() => {
                list(&value["item"]["content"]).for_each(|part| self.block(part))
            }
            Some(ending @ ("completed" | "done" | "incomplete" | "failed")) => {
                self.whole_response(response, ending)
            }
            None if value.get("output").is_some() => self.whole_response(value, "completed"),
            _ => {}
        }
    }

    fn whole_response(&mut self, response: &Value, ending: &str) {
        self.terminated = true;
        self.usage(&response["usage"]);
        self.finish(&ending.into());
        self.finish(&response["status"]);
        self.finish(&response["incomplete_details"]["reason"]);
        let (streamed_text, streamed_calls) = (
            !self.text.is_empty() || !self.refusal.is_empty(),
            !self.tool_calls.is_empty(),
        );
        for item in list(&response["output"]) {
            match item["type"].as_str() {
                Some("message") if !streamed_text => {
                    list(&item["content"]).for_each(|part| self.block(part))
                }
                Some("function_call") if streamed_calls => {}
                _ => self.block(item),
            }
        }
    }

    /// One piece of content, by the names that any wire gives it.
    fn block(&mut self, block: &Value) {
        match block["type"].as_str().unwrap_or_default() {
            "text" | "text_delta" | "output_text" => append(&mut self.text, &block["text"]),
            "thinking" | "thinking_delta" => append(&mut self.reasoning, &block["thinking"]),
            "reasoning" | "redacted_thinking" | "signature_delta" => self.hidden_reasoning = true,
            "refusal" => append(&mut self.refusal, &block["refusal"]),
            "tool_use" => {
                let input = block["input"]
                    .as_object()
                    .filter(|input| !input.is_empty())
                    .map(|_| block["input"].to_string());
                self.start_tool_call(&block["id"], &block["name"]).arguments =
                    input.unwrap_or_default();
            }
            "function_call" => append(
                &mut self
                    .start_tool_call(&block["call_id"], &block["name"])
                    .arguments,
                &block["arguments"],
            ),
            "input_json_delta" => self
                .tool_calls
                .last_mut()
                .into_iter()
                .for_each(|call| append(&mut call.arguments, &block["partial_json"])),
            _ => {}
        }
    }

    fn start_tool_call(&mut self, id: &Value, name: &Value) -> &mut ToolCall {
        let [id, name] = [id, name].map(|text| text.as_str().unwrap_or_default().to_owned());
        self.tool_calls.push_mut(ToolCall {
            index: None,
            id,
            name,
            arguments: String::new(),
        })
    }

    fn identify(&mut self, value: &Value) {
        let text = |name: &str| {
            value[name]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        self.id = self
            .id
            .take()
            .or_else(|| text("request_id"))
            .or_else(|| text("id"));
        self.model = self.model.take().or_else(|| text("model"));
    }

    fn finish(&mut self, reason: &Value) {
        // A gateway may add its own `stop` after an error. `incomplete` is followed by its cause, which says more.
        let has_failed = self
            .finish_reason
            .as_deref()
            .is_some_and(|earlier| earlier != "incomplete" && failure_named_by(earlier).is_some());
        if let Some(reason) = reason
            .as_str()
            .filter(|reason| !has_failed && !matches!(*reason, "" | "null"))
        {
            self.finish_reason = Some(reason.to_ascii_lowercase().replace('-', "_"));
        }
    }

    fn usage(&mut self, usage: &Value) {
        let first = |paths: &[&str]| paths.iter().find_map(|path| usage.pointer(path)?.as_u64());
        let inputs = [
            &["/prompt_tokens", "/input_tokens"][..],
            &["/cache_creation_input_tokens"],
            &["/cache_read_input_tokens"],
        ];
        // A gateway that reports `prompt_tokens` has added the three up already.
        let parts = if usage.get("prompt_tokens").is_some() {
            1
        } else {
            3
        };
        for (tokens, paths) in self.input_tokens.iter_mut().zip(inputs).take(parts) {
            *tokens = first(paths).unwrap_or(0).max(*tokens);
        }
        let cached = [
            "/prompt_tokens_details/cached_tokens",
            "/input_tokens_details/cached_tokens",
            "/prompt_cache_hit_tokens",
            "/cache_read_input_tokens",
        ];
        self.cached_tokens = first(&cached).max(self.cached_tokens);
        self.output_tokens =
            first(&["/completion_tokens", "/output_tokens"]).max(self.output_tokens);
        let reasoning = first(&[
            "/completion_tokens_details/reasoning_tokens",
            "/output_tokens_details/reasoning_tokens",
        ]);
        // Gemini counts its thinking in the total alone.
        let itemised = first(&["/prompt_tokens"]).zip(first(&["/completion_tokens"]));
        let unlisted = first(&["/total_tokens"])
            .zip(itemised)
            .is_some_and(|(total, (input, output))| total > input.saturating_add(output));
        self.hidden_reasoning |= reasoning > Some(0) || unlisted;
    }
}

fn failure_named_by(finish_reason: &str) -> Option<Reason> {
    let named = FAILED_ENDINGS
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| finish_reason.contains(sign)));
    named.map(|(reason, _)| *reason)
}

fn append(text: &mut String, value: &Value) {
    text.push_str(value.as_str().unwrap_or_default());
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
