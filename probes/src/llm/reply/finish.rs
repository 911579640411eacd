//! A finish reason is the provider's word for why the model stopped.

use model::reason::Reason;

const OUTPUT_CAP_NAMES: [&str; 4] = ["length", "model_length", "max_tokens", "max_output_tokens"];

/// Gateways make up their own finish reasons, such as `error_finish`, so these signs are looked for anywhere in one.
#[rustfmt::skip]
const SIGNS_OF_FAILURE: [(Reason, &[&str]); 7] = [
    (Reason::Refused, &["content_filter", "refusal", "sensitive", "safety", "prohibited", "recitation", "block", "guardrail", "spii"]),
    (Reason::Overloaded, &["insufficient_system_resource", "overload"]),
    (Reason::TooLarge, &["context_window_exceeded"]),
    (Reason::RateLimit, &["rate_limit", "throttl"]),
    (Reason::Deadline, &["timeout", "timed_out"]),
    (Reason::ServerError, &["error", "fail", "exception", "malformed"]),
    (Reason::Cut, &["abort", "cancel", "interrupt", "incomplete", "in_progress", "queued", "other"]),
];

#[derive(Debug)]
pub struct FinishReason {
    /// This is the provider's word, in lower case and with underscores.
    pub name: String,
    pub meaning: Finish,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    /// The model ended by itself, as far as we can tell.
    Complete,
    OutputCap,
    /// The Responses wire says this first, and then gives the cause.
    Incomplete,
    Failed(Reason),
}

impl FinishReason {
    /// Some servers send an empty word, or `null` as a string, while the model has not finished.
    pub fn parse(word: &str) -> Option<Self> {
        if matches!(word, "" | "null") {
            return None;
        }
        let name = word.to_ascii_lowercase().replace('-', "_");
        let meaning = meaning_of(&name);
        Some(Self { name, meaning })
    }
}

fn meaning_of(name: &str) -> Finish {
    if OUTPUT_CAP_NAMES.contains(&name) {
        return Finish::OutputCap;
    }
    if name == "incomplete" {
        return Finish::Incomplete;
    }
    for (reason, signs) in SIGNS_OF_FAILURE {
        if signs.iter().any(|sign| name.contains(sign)) {
            return Finish::Failed(reason);
        }
    }
    Finish::Complete
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finish_reason_is_understood_however_it_is_spelled() {
        for (word, meaning) in [
            ("", None),
            ("null", None),
            ("stop", Some(Finish::Complete)),
            ("tool_calls", Some(Finish::Complete)),
            ("a_new_word", Some(Finish::Complete)),
            ("length", Some(Finish::OutputCap)),
            ("MAX_TOKENS", Some(Finish::OutputCap)),
            ("incomplete", Some(Finish::Incomplete)),
            ("content-filter", Some(Finish::Failed(Reason::Refused))),
            ("overloaded_error", Some(Finish::Failed(Reason::Overloaded))),
            (
                "model_context_window_exceeded",
                Some(Finish::Failed(Reason::TooLarge)),
            ),
            ("throttled", Some(Finish::Failed(Reason::RateLimit))),
            ("timeout", Some(Finish::Failed(Reason::Deadline))),
            ("error_finish", Some(Finish::Failed(Reason::ServerError))),
            ("aborted", Some(Finish::Failed(Reason::Cut))),
        ] {
            let parsed = FinishReason::parse(word);
            assert_eq!(parsed.map(|reason| reason.meaning), meaning, "{word}");
        }
    }
}
