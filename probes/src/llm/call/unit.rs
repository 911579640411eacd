//! A unit is sent, its reply is checked, and only a whole answer is written.

use std::io;
use std::path::{Path, PathBuf};

use model::finding::{Failure, Finding};
use model::reason::Reason;
use model::redact::Redactor;
use model::text::human;
use serde::{Deserialize, Serialize};
use warden::{files, id};

use super::provenance::{Author, Provenance};
use super::request::read_checkpoint;
use super::thinking::SplitText;
use crate::llm::endpoint::Endpoint;
use crate::llm::exchange::{Answer, exchange};
use crate::llm::reply::{Reply, ToolCall};
use crate::llm::truncation::TextSize;
use crate::reporter::{Reporter, Update};

/// Local servers take a word such as "ollama" for a key, and an answer may use that word.
const SHORTEST_REAL_KEY: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub endpoint: Endpoint,
    /// This file holds the `UnitRequest`.
    pub checkpoint: PathBuf,
    /// Its existence marks the unit as finished, so it is written last.
    pub reply: PathBuf,
    pub tool_calls: PathBuf,
    pub thinking: PathBuf,
    /// This file holds the `Provenance` of the reply.
    pub provenance: PathBuf,
    pub author: Author,
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Failure> {
    let request = read_checkpoint(&spec.checkpoint)
        .map_err(|error| local_fault(&spec.checkpoint, &error, reporter))?;
    let sent = request.text_size();
    let body = request.into_body(&spec.endpoint);
    let Answer { reply, .. } = exchange(&spec.endpoint, body, &id::new(), reporter).await?;

    let text = SplitText::of(&reply);
    check(&reply, text.answer, &sent)?;
    write_files(spec, &reply, &text, reporter)?;

    reporter.evidence("capped", reply.hit_output_cap());
    let chars = human::count(text.answer.chars().count() as u64);
    let summary = format!("wrote {chars} chars to {}", spec.reply.display());
    let mut finding = Finding::new(Reason::Ok, summary);
    if reply.hit_output_cap() {
        finding.append("the model stopped at its output cap");
    }
    Ok(finding)
}

/// Refuses a reply that must not mark its unit as finished.
fn check(reply: &Reply, answer: &str, sent: &TextSize) -> Result<(), Failure> {
    if let Some(tokens) = reply.usage.prompt_tokens()
        && sent.is_more_than(tokens)
    {
        let chars = human::count(sent.chars);
        let summary = format!("the provider read only {tokens} tokens of {chars} chars");
        return Err(Failure::new(Reason::Truncated, summary));
    }
    if !reply.tool_calls.iter().all(ToolCall::is_whole) {
        let failure = Failure::new(Reason::Cut, "a tool call's arguments are not whole JSON");
        return Err(failure.advise("Raise the output cap."));
    }
    if answer.trim().is_empty() && reply.tool_calls.is_empty() {
        let failure = Failure::new(Reason::Empty, "the model reasoned but gave no answer");
        let advice = "Raise the output cap in the request or in the provider's extra_body.";
        return Err(failure.advise(advice));
    }
    Ok(())
}

fn write_files(
    spec: &Spec,
    reply: &Reply,
    text: &SplitText,
    reporter: &Reporter,
) -> Result<(), Failure> {
    let writer = RedactingWriter::new(&spec.endpoint, reporter);
    if !reply.tool_calls.is_empty() {
        let calls =
            serde_json::to_string_pretty(&reply.tool_calls).expect("tool calls are plain data");
        writer.write(&spec.tool_calls, &calls)?;
    }
    if let Some(thinking) = text.presumed_thinking {
        writer.write(&spec.thinking, thinking)?;
    }
    let provenance = Provenance {
        author: spec.author.clone(),
        capped: reply.hit_output_cap(),
    };
    let provenance = serde_json::to_string(&provenance).expect("a provenance is plain data");
    writer.write(&spec.provenance, &provenance)?;
    writer.write(&spec.reply, text.answer)
}

/// A reply may echo the key, which must not reach a file.
struct RedactingWriter<'a> {
    redactor: Redactor,
    reporter: &'a Reporter,
}

impl<'a> RedactingWriter<'a> {
    fn new(endpoint: &Endpoint, reporter: &'a Reporter) -> Self {
        let mut redactor = Redactor::default();
        if let Some(key) = &endpoint.key
            && key.expose().len() >= SHORTEST_REAL_KEY
        {
            redactor.add(key.expose());
        }
        Self { redactor, reporter }
    }

    fn write(&self, path: &Path, text: &str) -> Result<(), Failure> {
        let redacted = self.redactor.text(text);
        files::write_atomically(path, redacted.as_bytes(), 0o666)
            .map_err(|error| local_fault(path, &error, self.reporter))
    }
}

/// Tells the supervisor that no other provider could do better, and gives the failure.
fn local_fault(path: &Path, error: &io::Error, reporter: &Reporter) -> Failure {
    reporter.queue(Update::LocalFault);
    Failure::config(format!("{}: {error}", path.display()))
}
