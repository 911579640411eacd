//! A provider counts the tokens that it read and wrote, under names that differ by wire.

use serde_json::Value;

const INPUT: &[&str] = &["/prompt_tokens", "/input_tokens"];
const CACHE_WRITE: &[&str] = &["/cache_creation_input_tokens"];
const CACHE_READ: &[&str] = &["/cache_read_input_tokens"];
const CACHED: &[&str] = &[
    "/prompt_tokens_details/cached_tokens",
    "/input_tokens_details/cached_tokens",
    "/prompt_cache_hit_tokens",
    "/cache_read_input_tokens",
];
const OUTPUT: &[&str] = &["/completion_tokens", "/output_tokens"];
const REASONING: &[&str] = &[
    "/completion_tokens_details/reasoning_tokens",
    "/output_tokens_details/reasoning_tokens",
];

/// A stream may report its usage several times, so each count is the largest so far.
#[derive(Debug, Default)]
pub struct Usage {
    input_tokens: Option<u64>,
    /// The Messages wire counts this input, and the next, apart from the rest.
    cache_write_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub(super) counts_reasoning: bool,
}

impl Usage {
    /// Gives all the input that was read. A count of zero is no count.
    pub fn prompt_tokens(&self) -> Option<u64> {
        let total = self
            .input_tokens
            .unwrap_or(0)
            .saturating_add(self.cache_write_tokens.unwrap_or(0))
            .saturating_add(self.cache_read_tokens.unwrap_or(0));
        (total > 0).then_some(total)
    }

    pub(super) fn absorb(&mut self, usage: &Value) {
        // Most events of a stream have none.
        if usage.is_null() {
            return;
        }
        self.input_tokens = self.input_tokens.max(count(usage, INPUT));
        // A gateway that reports `prompt_tokens` has added the three up already.
        if usage.get("prompt_tokens").is_none() {
            self.cache_write_tokens = self.cache_write_tokens.max(count(usage, CACHE_WRITE));
            self.cache_read_tokens = self.cache_read_tokens.max(count(usage, CACHE_READ));
        }
        self.cached_tokens = self.cached_tokens.max(count(usage, CACHED));
        self.output_tokens = self.output_tokens.max(count(usage, OUTPUT));
        if count(usage, REASONING) > Some(0) || unlisted_tokens(usage) > Some(0) {
            self.counts_reasoning = true;
        }
    }
}

/// Reads the first of these places that holds a count.
fn count(usage: &Value, places: &[&str]) -> Option<u64> {
    places
        .iter()
        .find_map(|place| usage.pointer(place)?.as_u64())
}

/// Gemini counts its thinking in the total alone.
fn unlisted_tokens(usage: &Value) -> Option<u64> {
    let total = usage["total_tokens"].as_u64()?;
    let input = usage["prompt_tokens"].as_u64()?;
    let output = usage["completion_tokens"].as_u64()?;
    total.checked_sub(input.saturating_add(output))
}
