//! The `llm` probe: send a large, fresh prompt and look for evidence that it was read.

use serde::{Deserialize, Serialize};

use super::Endpoint;
use super::exchange::{Answer, exchange};
use super::prompt::Prompt;
use crate::observe::Hint;
use crate::{Finding, Reason, Reporter, id, words};

/// Enough for three code words. A reasoning model may spend it all on thought, which shows health just as well.
pub const OUTPUT_CAP: u32 = 128;
/// No tokenizer packs this many characters of the prompt's short words into one token.
const IMPLAUSIBLE_CHARS_PER_TOKEN: u64 = 7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub endpoint: Endpoint,
    pub chars: u64,
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Finding> {
    let request_id = id::new();
    let Prompt { text, code_words } = Prompt::generate(spec.chars as usize, &request_id, id::entropy());
    let body = spec.endpoint.body_for(text, Some(OUTPUT_CAP));
    let Answer { reply, first_token } = match exchange(&spec.endpoint, body, &request_id, reporter).await {
        Err(failure) if failure.hint == Some(Hint::OutputCapReached) => {
            let summary =
                format!("the model is serving, but used its output cap before it answered ({})", failure.summary);
            return Ok(Finding::new(Reason::Unverified, summary).advise("Raise the cap in the provider's extra_body."));
        }
        answer => answer?,
    };

    let repeated = code_words.repeated_in(&format!("{} {}", reply.reasoning, reply.text));
    reporter.metric("code_words", repeated);
    let (size, wait) = (words::count(spec.chars), words::duration(first_token));
    let evidence = match reply.prompt_tokens() {
        Some(tokens) if is_plausible(tokens, spec.chars) => {
            format!("{} tokens read", words::count(tokens))
        }
        _ if repeated == 3 => "no usable token count".to_owned(),
        Some(tokens) => {
            return Err(Finding::new(
                Reason::Truncated,
                format!("sent {size} chars, but the provider read only {tokens} tokens"),
            ));
        }
        None => {
            let summary =
                format!("answered {size} chars in {wait}, but gave no token count and {repeated} of 3 code words");
            return Ok(Finding::new(Reason::Unverified, format!("{summary}: {:?}", reply.text)));
        }
    };
    let timing = if spec.endpoint.stream { "first token" } else { "answered" };
    let summary = format!("{timing} in {wait} for {size} chars; {evidence}, {repeated} of 3 code words");
    Ok(Finding::new(Reason::Ok, summary))
}

/// A count that stops at a power of two, well short of the estimate, is a context window's edge.
fn is_plausible(tokens: u64, chars: u64) -> bool {
    let at_window = tokens > 1000 && tokens.checked_next_power_of_two().is_some_and(|window| window - tokens < 8);
    tokens >= chars / IMPLAUSIBLE_CHARS_PER_TOKEN && !(at_window && tokens < super::tokens_in(chars) * 85 / 100)
}
