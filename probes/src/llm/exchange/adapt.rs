//! Some servers refuse a field that a request can do without. Each such field is dropped or renamed once.

use model::finding::{Failure, Hint};
use model::provider::Api;
use model::reason::Reason;
use serde_json::{Map, Value};

use crate::llm::provider_error::ReplyError;

struct OptionalField {
    name: &'static str,
    /// A complaint may name this part of the field instead.
    part: Option<&'static str>,
    /// The Chat wire has this other name for the field. A field that has none is dropped.
    other_name: Option<&'static str>,
}

const OPTIONAL_FIELDS: [OptionalField; 4] = [
    OptionalField {
        name: "stream_options",
        part: Some("include_usage"),
        other_name: None,
    },
    OptionalField {
        name: "store",
        part: None,
        other_name: None,
    },
    OptionalField {
        name: "max_tokens",
        part: None,
        other_name: Some("max_completion_tokens"),
    },
    OptionalField {
        name: "max_completion_tokens",
        part: None,
        other_name: Some("max_tokens"),
    },
];

impl OptionalField {
    fn is_named_in(&self, words: &str) -> bool {
        words.contains(self.name) || self.part.is_some_and(|part| words.contains(part))
    }
}

pub struct Adaptations {
    api: Api,
    refused_fields: Vec<&'static str>,
    first_refusal: Option<Failure>,
}

impl Adaptations {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            refused_fields: Vec::new(),
            first_refusal: None,
        }
    }

    pub fn refused_fields(&self) -> &[&'static str] {
        &self.refused_fields
    }

    /// Changes the body so that it is worth sending again, or else gives the failure that ends the exchange.
    pub fn adapt(
        &mut self,
        body: &mut Map<String, Value>,
        error: ReplyError,
    ) -> Result<(), Failure> {
        let Some(field) = self.field_refused_by(&error, body) else {
            return Err(self.with_first_refusal(error.failure));
        };
        let value = body.shift_remove(field.name);
        if let Some(other_name) = field.other_name
            && let Some(value) = value
        {
            body.insert(other_name.to_owned(), value);
        }
        self.refused_fields.push(field.name);
        self.first_refusal.get_or_insert(error.failure);
        Ok(())
    }

    fn field_refused_by(
        &self,
        error: &ReplyError,
        body: &Map<String, Value>,
    ) -> Option<&'static OptionalField> {
        let failure = &error.failure;
        // A model that spent its cap is not refusing the field, though its error names it.
        if failure.reason != Reason::Config || failure.hint == Some(Hint::OutputCapReached) {
            return None;
        }
        let words = error.provider_words.as_deref()?;
        OPTIONAL_FIELDS
            .iter()
            .filter(|field| field.is_named_in(words) && body.contains_key(field.name))
            .find(|field| self.can_do_without(field))
    }

    fn can_do_without(&self, field: &OptionalField) -> bool {
        match field.other_name {
            Some(other_name) => self.api == Api::Chat && !self.refused_fields.contains(&other_name),
            None => true,
        }
    }

    /// The first refusal may have been about the field's value rather than its name, so it is told too.
    fn with_first_refusal(&self, failure: Failure) -> Failure {
        match &self.first_refusal {
            Some(first) if failure.reason == Reason::Config => {
                failure.preceded_by(&format!("{first}; after adapting, "))
            }
            _ => failure,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(words: &str) -> ReplyError {
        ReplyError {
            failure: Failure::config(words),
            provider_words: Some(words.to_owned()),
        }
    }

    fn body() -> Map<String, Value> {
        serde_json::from_value(json!({"max_tokens": 9, "stream_options": {}})).unwrap()
    }

    #[test]
    fn only_an_optional_field_that_was_sent_is_adapted() {
        let renamed = json!({"max_completion_tokens": 9, "stream_options": {}});
        for (api, words, expected) in [
            (
                Api::Chat,
                "no stream_options",
                Some(json!({"max_tokens": 9})),
            ),
            (
                Api::Chat,
                "no include_usage",
                Some(json!({"max_tokens": 9})),
            ),
            (Api::Chat, "no max_tokens", Some(renamed)),
            (Api::Messages, "no max_tokens", None),
            (Api::Chat, "no store", None),
            (Api::Chat, "no such model", None),
        ] {
            let mut body = body();
            let adapted = Adaptations::new(api).adapt(&mut body, refusal(words));
            assert_eq!(
                adapted.ok().map(|()| Value::from(body)),
                expected,
                "{words}"
            );
        }
    }

    #[test]
    fn our_own_words_name_no_field() {
        let error = ReplyError::from(Failure::config("no stream_options"));
        let adapted = Adaptations::new(Api::Chat).adapt(&mut body(), error);
        assert!(adapted.is_err());
    }

    #[test]
    fn a_field_is_not_renamed_back_and_both_refusals_are_told() {
        let mut body = body();
        let mut adaptations = Adaptations::new(Api::Chat);
        adaptations
            .adapt(&mut body, refusal("bad max_tokens"))
            .unwrap();
        let second = adaptations.adapt(&mut body, refusal("bad max_completion_tokens"));
        assert_eq!(
            second.unwrap_err().summary,
            "bad max_tokens; after adapting, bad max_completion_tokens"
        );
    }
}
