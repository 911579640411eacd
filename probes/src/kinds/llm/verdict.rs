//! A token count and the code words together show whether the whole prompt was read.

use model::provider::size::tokens_in;

use super::prompt::CODE_WORDS;
use crate::llm::reply::Reply;
use crate::llm::truncation::is_at_window;

/// No tokenizer packs this many characters of the prompt's short words into one token.
const IMPLAUSIBLE_CHARS_PER_TOKEN: u64 = 7;
/// A count under this percentage of our estimate is well short of it.
const WELL_SHORT_PERCENT: u64 = 85;
/// An answer that is longer than this had room for a code word.
const LONGEST_PREAMBLE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// The count fits the prompt, and no required word is missing.
    Counted { tokens: u64 },
    /// The words alone show that the prompt was read.
    AllWordsRepeated,
    /// The count is too low, and a word is missing.
    Truncated { tokens: u64 },
    /// There is no count, and a word is missing.
    Uncounted,
    /// The count fits the prompt, but the answer may not be the model's.
    TooFewWords,
}

/// This is what was asked of the model.
pub struct Challenge {
    pub chars: u64,
    pub required_words: usize,
}

impl Challenge {
    pub fn judge(&self, reply: &Reply, repeated_words: usize) -> Verdict {
        let count = reply.usage.prompt_tokens();
        if let Some(tokens) = count
            && self.is_plausible(tokens)
        {
            if repeated_words < self.required_words && !reasoned_to_the_cap(reply) {
                return Verdict::TooFewWords;
            }
            return Verdict::Counted { tokens };
        }
        if repeated_words == CODE_WORDS {
            return Verdict::AllWordsRepeated;
        }
        match count {
            Some(tokens) => Verdict::Truncated { tokens },
            None => Verdict::Uncounted,
        }
    }

    /// A count that stops at a power of two, well short of the estimate, is a context window's edge.
    fn is_plausible(&self, tokens: u64) -> bool {
        let is_well_short = tokens < tokens_in(self.chars) * WELL_SHORT_PERCENT / 100;
        if is_well_short && is_at_window(tokens) {
            return false;
        }
        tokens >= self.chars / IMPLAUSIBLE_CHARS_PER_TOKEN
    }
}

/// Such a model is serving, and had no room left to repeat anything.
fn reasoned_to_the_cap(reply: &Reply) -> bool {
    let mut thinking = reply.reasoning.as_str();
    let mut answer = reply.text.as_str();
    if let Some(tagged) = reply.tagged_text() {
        thinking = tagged.thinking;
        answer = tagged.answer;
    }
    let shows_nothing = reply.text.is_empty() && reply.reasoning.is_empty();
    let has_reasoned =
        thinking.contains(char::is_alphabetic) || reply.has_hidden_reasoning() || shows_nothing;
    reply.hit_output_cap() && has_reasoned && answer.trim().len() < LONGEST_PREAMBLE
}

#[cfg(test)]
mod tests {
    use model::provider::Api;
    use serde_json::{Value, json};

    use super::Verdict::{AllWordsRepeated, Counted, TooFewWords, Truncated, Uncounted};
    use super::*;
    use crate::llm::reply::ReplyReader;

    fn reply(message: &Value, finish_reason: &str, prompt_tokens: Option<u64>) -> Reply {
        let body = json!({
            "choices": [{"message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 128},
        });
        let mut reader = ReplyReader::new(Api::Chat, |_| {});
        reader.feed(body.to_string().as_bytes()).unwrap();
        reader.finish(Ok(())).unwrap();
        reader.into_reply()
    }

    fn requiring(required_words: usize) -> Challenge {
        Challenge {
            chars: 80_000,
            required_words,
        }
    }

    #[test]
    fn the_count_and_the_code_words_decide_together() {
        for (tokens, required, repeated, verdict) in [
            (Some(20_000), 1, 3, Counted { tokens: 20_000 }),
            (Some(20_000), 1, 1, Counted { tokens: 20_000 }),
            (Some(20_000), 0, 0, Counted { tokens: 20_000 }),
            (Some(20_000), 1, 0, TooFewWords),
            (Some(20_000), 3, 2, TooFewWords),
            (Some(11_428), 1, 1, Counted { tokens: 11_428 }),
            (Some(11_427), 1, 2, Truncated { tokens: 11_427 }),
            (Some(16_384), 1, 2, Truncated { tokens: 16_384 }),
            (Some(32_768), 1, 2, Counted { tokens: 32_768 }),
            (Some(9), 1, 3, AllWordsRepeated),
            (None, 1, 3, AllWordsRepeated),
            (None, 0, 2, Uncounted),
            (Some(0), 1, 2, Uncounted),
        ] {
            let reply = reply(&json!({"content": "Here."}), "stop", tokens);
            assert_eq!(
                requiring(required).judge(&reply, repeated),
                verdict,
                "{tokens:?} tokens, {repeated} of {required} words"
            );
        }
    }

    #[test]
    fn only_reasoning_that_uses_the_whole_cap_needs_no_code_word() {
        let excused = Counted { tokens: 20_000 };
        let rambling = "word ".repeat(20);
        for (message, finish_reason, verdict) in [
            (json!({"reasoning": "Hmm"}), "length", excused),
            (
                json!({"reasoning": "Hmm", "content": "They are"}),
                "length",
                excused,
            ),
            (json!({"content": "<think>Hmm"}), "length", excused),
            (
                json!({"encrypted_content": "x", "content": "So"}),
                "length",
                excused,
            ),
            (json!({"content": ""}), "length", excused),
            (json!({"reasoning": "Hmm"}), "stop", TooFewWords),
            (json!({"reasoning": "!!!!"}), "length", TooFewWords),
            (json!({"content": "They are"}), "length", TooFewWords),
            (
                json!({"reasoning": "Hmm", "content": rambling}),
                "length",
                TooFewWords,
            ),
        ] {
            let reply = reply(&message, finish_reason, Some(20_000));
            assert_eq!(
                requiring(1).judge(&reply, 0),
                verdict,
                "{message}, {finish_reason}"
            );
        }
    }
}
