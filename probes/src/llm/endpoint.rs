//! An endpoint addresses and shapes a request for one of the three wires.

use model::provider::Api;
use model::secret::Secret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::net::Destination;

const ANTHROPIC_HOST: &str = "api.anthropic.com";
const ANTHROPIC_VERSION: &str = "2023-06-01";
const OPENAI_HOST: &str = "api.openai.com";
/// The Messages wire requires an output cap.
const DEFAULT_MESSAGES_CAP: u32 = 8192;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    /// This is the final URL, with the user's own headers.
    pub destination: Destination,
    pub api: Api,
    pub model: String,
    pub key: Option<Secret>,
    /// The provider requires this header to hold a session id.
    pub session_header: Option<String>,
    /// These fields are added to every request. A null removes a field.
    pub extra_body: Map<String, Value>,
    pub stream: bool,
}

impl Endpoint {
    /// The user's own headers come after ours, so they replace them.
    pub fn destination_for(&self, request_id: &str) -> Destination {
        let mut destination = self.destination.clone();
        let mut headers = self.headers(request_id);
        headers.append(&mut destination.headers);
        destination.headers = headers;
        destination
    }

    fn headers(&self, request_id: &str) -> Vec<(String, Secret)> {
        let mut headers = vec![
            header("content-type", "application/json"),
            header("x-client-request-id", request_id),
            header("x-request-id", request_id),
        ];
        if let Some(name) = &self.session_header {
            headers.push(header(name, request_id));
        }
        if self.api == Api::Messages {
            headers.push(header("anthropic-version", ANTHROPIC_VERSION));
        }
        if let Some(key) = &self.key {
            headers.extend(key_headers(self.api, &self.destination, key));
        }
        headers
    }

    /// No temperature is sent: some models refuse any but their own.
    pub(crate) fn body_for(&self, prompt: String, output_cap: Option<u32>) -> Map<String, Value> {
        // The macro would copy the prompt, which may be large.
        let mut messages = json!([{ "role": "user" }]);
        messages[0]["content"] = prompt.into();

        let mut body = Map::new();
        body.insert(self.messages_field().to_owned(), messages);
        if let Some(tokens) = output_cap {
            body.insert(self.output_cap_field().to_owned(), tokens.into());
        }
        body.extend(self.extra_body.clone());
        body
    }

    fn messages_field(&self) -> &'static str {
        match self.api {
            Api::Chat | Api::Messages => "messages",
            Api::Responses => "input",
        }
    }

    fn output_cap_field(&self) -> &'static str {
        if self.api == Api::Responses {
            "max_output_tokens"
        } else if self.is_at(OPENAI_HOST) {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }
    }

    fn is_at(&self, host: &str) -> bool {
        self.destination.url.host_str() == Some(host)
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
                set_default(body, "stream_options", json!({ "include_usage": true }));
            }
            Api::Chat => {}
            Api::Messages => set_default(body, "max_tokens", json!(DEFAULT_MESSAGES_CAP)),
            Api::Responses => set_default(body, "store", json!(false)),
        }
        for name in self.extra_body.keys() {
            if body.get(name).is_some_and(Value::is_null) {
                body.shift_remove(name);
            }
        }
    }
}

/// Gives the headers in which this wire, at this host, takes its key.
pub fn key_headers(api: Api, destination: &Destination, key: &Secret) -> Vec<(String, Secret)> {
    let mut headers = Vec::new();
    if api == Api::Messages {
        headers.push(header("x-api-key", key.expose()));
    }
    // Anthropic refuses a key sent as a bearer token; others who speak its wire want nothing else.
    let refuses_bearer = api == Api::Messages && destination.url.host_str() == Some(ANTHROPIC_HOST);
    if !refuses_bearer {
        headers.push(header("authorization", &format!("Bearer {}", key.expose())));
    }
    headers
}

fn header(name: &str, value: &str) -> (String, Secret) {
    (name.to_owned(), Secret::new(value))
}

fn set_default(body: &mut Map<String, Value>, name: &str, value: Value) {
    body.entry(name).or_insert(value);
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
