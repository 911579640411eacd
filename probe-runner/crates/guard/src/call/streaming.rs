//! We stream from the provider even for a client that does not, so that a stall can be told from a slow answer.

use hyper::StatusCode;
use model::provider::Api;
use probes::llm::ReplyError;
use serde_json::{Map, Value, json};

use super::leg::Leg;
use super::request::CallRequest;

/// Unless its status blames the request, an error must say one of these to be more than a stream that broke.
const WORDS_OF_REFUSAL: [&str; 4] = ["not support", "unsupported", "cannot use", "not allowed"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streaming {
    ByClient,
    /// A chat stream has no usage unless that is asked for.
    AddedWithUsage,
    Added,
    /// The request goes as it came, and only the total limits it.
    Never,
}

impl Streaming {
    pub fn best_for(request: &CallRequest, leg: &Leg) -> Self {
        if request.body.asks_for_stream() {
            Self::ByClient
        } else if !request.body.can_be_streamed_faithfully() || leg.streams_badly.get() {
            Self::Never
        } else if request.api() == Api::Chat {
            Self::AddedWithUsage
        } else {
            Self::Added
        }
    }

    pub fn add_to(self, changes: &mut Map<String, Value>) {
        if matches!(self, Self::AddedWithUsage | Self::Added) {
            changes.insert("stream".to_owned(), json!(true));
        }
        if self == Self::AddedWithUsage {
            let options = changes.entry("stream_options");
            options.or_insert(json!({ "include_usage": true }));
        }
    }

    /// Gives a way to ask with less of what we added, if that is what the provider refused.
    pub fn after(self, status: StatusCode, error: &ReplyError) -> Option<Self> {
        let text = error.provider_words.as_deref()?.to_lowercase();
        let blames_request = status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS;
        let is_refusal = blames_request
            || status == StatusCode::NOT_IMPLEMENTED
            || WORDS_OF_REFUSAL.iter().any(|words| text.contains(words));
        if !is_refusal {
            return None;
        }
        let mut words = text.split(|letter: char| !letter.is_alphabetic());
        let names_usage = text.contains("stream_options") || text.contains("include_usage");
        let names_streaming = words.any(|word| word.starts_with("stream"));
        match self {
            Self::AddedWithUsage if names_usage => Some(Self::Added),
            Self::AddedWithUsage | Self::Added if names_streaming => Some(Self::Never),
            _ => None,
        }
    }
}
