//! How a request is addressed and shaped on each of the three wires.

use model::provider::Api;
use model::secret::Secret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::net::Destination;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    /// The final URL, with the user's own headers.
    pub destination: Destination,
    pub api: Api,
    pub model: String,
    pub key: Option<Secret>,
    /// A header that the provider requires to hold a session id.
    pub session_header: Option<String>,
    /// Added to every request. A null removes a field.
    pub extra_body: Map<String, Value>,
    pub stream: bool,
}

impl Endpoint {
    pub(super) fn addressed(&self, request_id: &str) -> Destination {
        let mut headers = vec![("content-type", "application/json".to_owned())];
        headers.extend(
            ["x-client-request-id", "x-request-id"].map(|name| (name, request_id.to_owned())),
        );
        headers.extend(
            self.session_header
                .as_deref()
                .map(|name| (name, request_id.to_owned())),
        );
        if self.api == Api::Messages {
            headers.push(("anthropic-version", "2023-06-01".to_owned()));
            headers.extend(
                self.key
                    .as_ref()
                    .map(|key| ("x-api-key", key.expose().to_owned())),
            );
        }
        // Anthropic refuses a key sent as a bearer token; others who speak its wire want nothing else.
        if self.api != Api::Messages || self.destination.url.host_str() != Some("api.anthropic.com")
        {
            headers.extend(
                self.key
                    .as_ref()
                    .map(|key| ("authorization", format!("Bearer {}", key.expose()))),
            );
        }
        let mut destination = self.destination.clone();
        destination.headers.splice(
            ..0,
            headers
                .into_iter()
                .map(|(name, value)| (name.to_owned(), Secret::new(value))),
        );
        destination
    }

    /// No temperature is sent: some models refuse any but their own.
    pub(crate) fn body_for(&self, prompt: String, output_cap: Option<u32>) -> Map<String, Value> {
        let mut messages = json!([{ "role": "user" }]);
        messages[0]["content"] = prompt.into();
        let (input, cap) = match self.api {
            Api::Responses => ("input", "max_output_tokens"),
            _ if self.destination.url.host_str() == Some("api.openai.com") => {
                ("messages", "max_completion_tokens")
            }
            _ => ("messages", "max_tokens"),
        };
        let mut body = Map::from_iter([(input.to_owned(), messages)]);
        body.extend(output_cap.map(|tokens| (cap.to_owned(), tokens.into())));
        self.add_extras(&mut body);
        body
    }

    pub(super) fn add_extras(&self, body: &mut Map<String, Value>) {
        body.extend(self.extra_body.clone());
    }

    /// Sets the fields that depend on the provider rather than on the request.
    pub(super) fn complete(&self, body: &mut Map<String, Value>) {
        body.insert("model".into(), self.model.as_str().into());
        body.insert("stream".into(), self.stream.into());
        if !self.stream {
            body.shift_remove("stream_options");
        }
        match self.api {
            Api::Chat if self.stream => {
                _ = body
                    .entry("stream_options")
                    .or_insert(json!({ "include_usage": true }))
            }
            Api::Messages => _ = body.entry("max_tokens").or_insert(8192.into()),
            Api::Responses => _ = body.entry("store").or_insert(false.into()),
            Api::Chat => {}
        }
        body.retain(|name, value| !(value.is_null() && self.extra_body.contains_key(name)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_follow_each_wires_convention() {
        for (api, base, url) in [
            (
                Api::Chat,
                "https://h/api/coding/v3/",
                "https://h/api/coding/v3/chat/completions",
            ),
            (
                Api::Chat,
                "https://h/v1/chat/completions?v=1",
                "https://h/v1/chat/completions?v=1",
            ),
            (
                Api::Messages,
                "https://h/anthropic",
                "https://h/anthropic/v1/messages",
            ),
            (
                Api::Messages,
                "https://h/zen/go/v1",
                "https://h/zen/go/v1/messages",
            ),
            (Api::Responses, "https://h/v1", "https://h/v1/responses"),
        ] {
            assert_eq!(api.url(&base.parse().unwrap()).as_str(), url);
        }
    }
}
