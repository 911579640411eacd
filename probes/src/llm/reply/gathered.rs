//! A `Reply` holds what has come so far, in the same shape for every wire.

use model::finding::Failure;
use model::reason::Reason;
use serde_json::Value;

use super::fields::nonempty_text;
use super::finish::{Finish, FinishReason};
use super::tool_call::ToolCall;
use super::usage::Usage;
use crate::llm::provider_error::{self, ReplyError};

#[derive(Debug, Default)]
pub struct Reply {
    pub id: Option<String>,
    pub model: Option<String>,
    pub text: String,
    pub reasoning: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish_reason: Option<FinishReason>,
    pub usage: Usage,
    /// The stream's own end marker has come.
    pub is_terminated: bool,
    pub(super) refusal: String,
    /// This many pieces of reasoning have come in a form that cannot be read.
    pub(super) opaque_pieces: usize,
    /// This many pieces of output have come that are not kept here, such as audio or another choice.
    pub(super) unkept_pieces: usize,
    /// Something in the shape of this wire has come.
    pub(super) is_recognised: bool,
}

/// Some models put their reasoning in front of the answer, in tags.
pub struct TaggedText<'a> {
    pub thinking: &'a str,
    pub answer: &'a str,
}

impl Reply {
    /// The model has produced something. Keep-alives, pings and role announcements are not that.
    pub fn has_output(&self) -> bool {
        let shows_text = [&self.text, &self.reasoning, &self.refusal]
            .iter()
            .any(|text| !text.trim().is_empty());
        shows_text
            || self.has_hidden_reasoning()
            || !self.tool_calls.is_empty()
            || self.unkept_pieces > 0
    }

    /// The model has reasoned, and the provider does not show it.
    pub fn has_hidden_reasoning(&self) -> bool {
        self.opaque_pieces > 0 || self.usage.counts_reasoning
    }

    pub fn hit_output_cap(&self) -> bool {
        self.finish() == Some(Finish::OutputCap)
    }

    pub fn has_stopped_by_itself(&self) -> bool {
        self.finish() == Some(Finish::Complete)
    }

    /// Splits the text, if it opens with `<think>`. Reasoning that is never closed leaves no answer.
    pub fn tagged_text(&self) -> Option<TaggedText<'_>> {
        let rest = self.text.trim_start().strip_prefix("<think>")?;
        let (thinking, answer) = rest.split_once("</think>").unwrap_or((rest, ""));
        Some(TaggedText { thinking, answer })
    }

    pub fn size(&self) -> usize {
        let calls: usize = self.tool_calls.iter().map(ToolCall::size).sum();
        self.text.len() + self.reasoning.len() + self.refusal.len() + calls
    }

    /// This grows with each piece of output, and with nothing else.
    pub fn progress(&self) -> usize {
        self.size() + self.opaque_pieces + self.unkept_pieces
    }

    /// Says whether this is a complete answer, once no more will come.
    pub(super) fn check(&self) -> Result<(), ReplyError> {
        if !self.refusal.is_empty() && self.has_ended() {
            let summary = format!("the model refused: {}", self.refusal);
            return Err(Failure::new(Reason::Refused, summary).into());
        }
        if let Some(error) = self.failed_finish() {
            return Err(error);
        }
        if !self.has_ended() {
            let summary = "the stream ended with no finish reason and no terminator";
            return Err(Failure::new(Reason::Cut, summary).into());
        }
        let mut calls = self.tool_calls.iter();
        if !self.hit_output_cap() && calls.any(ToolCall::has_unfinished_arguments) {
            let summary = "the reply ends in the middle of a tool call";
            return Err(Failure::new(Reason::Cut, summary).into());
        }
        let spent_the_cap = self.hit_output_cap() && self.usage.output_tokens > Some(0);
        if !self.has_output() && !spent_the_cap {
            let summary = "HTTP 200, but the model produced nothing";
            return Err(Failure::new(Reason::Empty, summary).into());
        }
        Ok(())
    }

    fn failed_finish(&self) -> Option<ReplyError> {
        let FinishReason { name, meaning } = self.finish_reason.as_ref()?;
        let reason = match *meaning {
            Finish::Complete | Finish::OutputCap => return None,
            Finish::Incomplete => Reason::Cut,
            Finish::Failed(reason) => reason,
        };
        if reason == Reason::ServerError
            && let Some(relayed) = self.relayed_error()
        {
            return Some(relayed);
        }
        let summary = format!("the provider stopped with `{name}`");
        Some(Failure::new(reason, summary).into())
    }

    /// A relay may stream its upstream's error as the answer. The model's own prose must not be read as one.
    fn relayed_error(&self) -> Option<ReplyError> {
        let value = serde_json::from_str(&self.text).ok()?;
        provider_error::inside_success(&value, b"")
    }

    /// The provider has said that this is all.
    pub fn has_ended(&self) -> bool {
        self.finish_reason.is_some() || self.is_terminated
    }

    pub(super) fn has_text_or_refusal(&self) -> bool {
        !self.text.is_empty() || !self.refusal.is_empty()
    }

    fn finish(&self) -> Option<Finish> {
        self.finish_reason.as_ref().map(|reason| reason.meaning)
    }

    pub(super) fn note_finish_reason(&mut self, word: &str) {
        // A gateway may add its own `stop` after an error.
        if matches!(self.finish(), Some(Finish::Failed(_))) {
            return;
        }
        if let Some(reason) = FinishReason::parse(word) {
            self.finish_reason = Some(reason);
        }
    }

    /// The first id and the first model to come are kept.
    pub(super) fn note_id_and_model(&mut self, value: &Value) {
        if self.id.is_none() {
            let id = nonempty_text(&value["request_id"]).or_else(|| nonempty_text(&value["id"]));
            self.id = id.map(str::to_owned);
        }
        if self.model.is_none() {
            self.model = nonempty_text(&value["model"]).map(str::to_owned);
        }
    }
}
