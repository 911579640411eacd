//! The `llm` probe sends a large, fresh prompt and looks for evidence that it was read.

use model::finding::{Failure, Finding, Hint};
use model::reason::Reason;
use model::text::human;
use serde::{Deserialize, Serialize};
use warden::id;

use super::prompt::{CODE_WORDS, Prompt};
use super::verdict::{Challenge, Verdict};
use crate::llm::Endpoint;
use crate::llm::exchange::{Answer, exchange};
use crate::reporter::Reporter;

/// This is enough for three code words. A reasoning model may spend it all on thought, which shows health just as well.
pub const OUTPUT_CAP: u32 = 128;
const NO_CODE_WORDS_ADVICE: &str = "Check that the answer is the model's and not a gateway's. For a model that is too small to repeat them, set code_words = 0.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub endpoint: Endpoint,
    pub chars: u64,
    /// A finished answer must repeat this many of the three.
    pub required_words: usize,
    /// The way through a guard is what is tested, so an answer from anything else fails.
    pub tests_guard: bool,
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Failure> {
    let request_id = id::new();
    let prompt = Prompt::generate(spec.chars as usize, &request_id, id::entropy());
    let body = spec.endpoint.body_for(prompt.text, Some(OUTPUT_CAP));
    let answer = match exchange(&spec.endpoint, body, &request_id, reporter).await {
        Ok(answer) => answer,
        Err(failure) if failure.hint == Some(Hint::OutputCapReached) => {
            return Ok(spent_its_cap(&failure));
        }
        Err(failure) => return Err(failure),
    };

    if spec.tests_guard && !answer.came_through_guard {
        return Err(Failure::config(
            "something other than a guard answers at this address",
        ));
    }
    if answer.came_through_guard && !spec.tests_guard {
        return Err(Failure::config(
            "this address is a guard's, whose fallback would hide what is probed",
        )
        .advise("Probe the provider at its own address."));
    }

    let reply = &answer.reply;
    let output = format!("{} {}", reply.reasoning, reply.text);
    let repeated = prompt.code_words.repeated_in(&output);
    reporter.metric("code_words", repeated);
    let challenge = Challenge {
        chars: spec.chars,
        required_words: spec.required_words,
    };
    describe(challenge.judge(reply, repeated), spec, &answer, repeated)
}

fn spent_its_cap(failure: &Failure) -> Finding {
    let summary =
        format!("the model is serving, but used its output cap before it answered ({failure})");
    Finding::new(Reason::Unverified, summary).advise("Raise the cap in the provider's extra_body.")
}

fn describe(
    verdict: Verdict,
    spec: &Spec,
    answer: &Answer,
    repeated: usize,
) -> Result<Finding, Failure> {
    let size = human::count(spec.chars);
    let wait = human::duration(answer.first_token);
    let words = format!("{repeated} of {CODE_WORDS} code words");
    let text = &answer.reply.text;
    let count = match verdict {
        Verdict::Counted { tokens } => format!("{} tokens read", human::count(tokens)),
        Verdict::AllWordsRepeated => "no usable token count".to_owned(),
        Verdict::Truncated { tokens } => {
            let summary = format!("sent {size} chars, but the provider read only {tokens} tokens");
            return Err(Failure::new(Reason::Truncated, summary));
        }
        Verdict::Uncounted => {
            let summary = format!(
                "answered {size} chars in {wait}, but gave no token count and {words}: {text:?}"
            );
            return Ok(Finding::new(Reason::Unverified, summary));
        }
        Verdict::TooFewWords => {
            let summary = format!("answered {size} chars in {wait}, but with {words}: {text:?}");
            return Ok(Finding::new(Reason::Unverified, summary).advise(NO_CODE_WORDS_ADVICE));
        }
    };
    let event = if spec.endpoint.stream {
        "first token"
    } else {
        "answered"
    };
    let summary = format!("{event} in {wait} for {size} chars; {count}, {words}");
    Ok(Finding::new(Reason::Ok, summary))
}
