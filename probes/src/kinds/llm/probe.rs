//! The `llm` probe: send a large, fresh prompt and look for evidence that it was read.

use model::finding::{Failure, Finding, Hint};
use model::reason::Reason;
use model::text::human;
use serde::{Deserialize, Serialize};
use warden::id;

use super::prompt::Prompt;
use crate::llm::Endpoint;
use crate::llm::exchange::{Answer, exchange};
use crate::llm::reply::Reply;
use crate::llm::truncation::is_at_window;
use crate::reporter::Reporter;

/// Enough for three code words. A reasoning model may spend it all on thought, which shows health just as well.
pub const OUTPUT_CAP: u32 = 128;
/// No tokenizer packs this many characters of the prompt's short words into one token.
const IMPLAUSIBLE_CHARS_PER_TOKEN: u64 = 7;
/// An answer that is longer than this had room for a code word.
const LONGEST_PREAMBLE: usize = 64;
const NO_CODE_WORDS_ADVICE: &str = "Check that the answer is the model's and not a gateway's. For a model that is too small to repeat them, set code_words = 0.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub endpoint: Endpoint,
    pub chars: u64,
    /// How many of the three a finished answer must repeat.
    pub code_words: usize,
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Failure> {
    let request_id = id::new();
    let Prompt { text, code_words } =
        Prompt::generate(spec.chars as usize, &request_id, id::entropy());
    let body = spec.endpoint.body_for(text, Some(OUTPUT_CAP));
    let Answer { reply, first_token } =
        match exchange(&spec.endpoint, body, &request_id, reporter).await {
            Err(failure) if failure.hint == Some(Hint::OutputCapReached) => {
                let summary = format!(
                    "the model is serving, but used its output cap before it answered ({})",
                    failure.summary
                );
                return Ok(Finding::new(Reason::Unverified, summary)
                    .advise("Raise the cap in the provider's extra_body."));
            }
            answer => answer?,
        };

    let repeated = code_words.repeated_in(&format!("{} {}", reply.reasoning, reply.text));
    reporter.metric("code_words", repeated);
    let (size, wait) = (human::count(spec.chars), human::duration(first_token));
    let evidence = match reply.prompt_tokens() {
        Some(tokens) if is_plausible(tokens, spec.chars) => {
            format!("{} tokens read", human::count(tokens))
        }
        _ if repeated == 3 => "no usable token count".to_owned(),
        Some(tokens) => {
            return Err(Failure::new(
                Reason::Truncated,
                format!("sent {size} chars, but the provider read only {tokens} tokens"),
            ));
        }
        None => {
            let summary = format!(
                "answered {size} chars in {wait}, but gave no token count and {repeated} of 3 code words"
            );
            return Ok(Finding::new(
                Reason::Unverified,
                format!("{summary}: {:?}", reply.text),
            ));
        }
    };
    if repeated < spec.code_words && !reasoned_to_the_cap(&reply) {
        let summary = format!(
            "answered {size} chars in {wait}, but with {repeated} of 3 code words: {:?}",
            reply.text
        );
        return Ok(Finding::new(Reason::Unverified, summary).advise(NO_CODE_WORDS_ADVICE));
    }
    let timing = if spec.endpoint.stream {
        "first token"
    } else {
        "answered"
    };
    let summary =
        format!("{timing} in {wait} for {size} chars; {evidence}, {repeated} of 3 code words");
    Ok(Finding::new(Reason::Ok, summary))
}

/// Such a model is serving, and had no room left to repeat anything.
fn reasoned_to_the_cap(reply: &Reply) -> bool {
    let (thought, answer) = reply
        .tagged_thinking()
        .unwrap_or((&reply.reasoning, &reply.text));
    let shows_nothing = reply.text.is_empty() && reply.reasoning.is_empty();
    let has_reasoned =
        thought.contains(char::is_alphabetic) || reply.has_hidden_reasoning() || shows_nothing;
    reply.hit_output_cap() && has_reasoned && answer.trim().len() < LONGEST_PREAMBLE
}

/// A count that stops at a power of two, well short of the estimate, is a context window's edge.
fn is_plausible(tokens: u64, chars: u64) -> bool {
    let is_cut_at_window =
        is_at_window(tokens) && tokens < model::provider::size::tokens_in(chars) * 85 / 100;
    tokens >= chars / IMPLAUSIBLE_CHARS_PER_TOKEN && !is_cut_at_window
}
