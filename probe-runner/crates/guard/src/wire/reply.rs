//! A client gets either a provider's reply or an error of our own, in the shape of its wire.

use std::convert::Infallible;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderValue};
use hyper::http::response::Parts;
use hyper::{HeaderMap, Response, StatusCode};
use model::policy::guard::failure_text;
use model::provider::Api;
use model::reason::Reason;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use probes::llm::exchange::GUARD_ID_HEADER;
use serde_json::{Value, json};

use super::headers::end_to_end;

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const ERROR_TYPE: &str = "guard_error";

pub type ReplyBody = UnsyncBoxBody<Bytes, Infallible>;
pub type ClientReply = Response<ReplyBody>;

/// Every reply to a call says which record is the call's, and which provider it is about.
#[derive(Clone, Copy)]
pub struct Stamp<'a> {
    pub id: &'a str,
    pub provider: &'a str,
}

pub struct ProviderReply {
    status: StatusCode,
    headers: HeaderMap,
    pub body: Bytes,
}

pub struct OwnError {
    pub status: StatusCode,
    pub reason: Reason,
    pub summary: String,
}

impl Stamp<'_> {
    pub fn put_on(self, reply: &mut ClientReply) {
        for (name, text) in [
            (GUARD_ID_HEADER, self.id),
            ("x-probe-runner-provider", self.provider),
        ] {
            let ascii = utf8_percent_encode(text, CONTROLS).to_string();
            let value = HeaderValue::try_from(ascii).expect("it is printable ASCII");
            reply.headers_mut().insert(name, value);
        }
    }
}

impl ProviderReply {
    /// `body` has had its compression undone.
    pub fn as_it_came(head: &Parts, body: impl Into<Bytes>) -> Self {
        let mut headers = end_to_end(&head.headers);
        headers.remove(CONTENT_ENCODING);
        Self {
            status: head.status,
            headers,
            body: body.into(),
        }
    }

    /// Gives what was streamed as the JSON document that it would otherwise have been.
    pub fn in_place_of_stream(head: &Parts, status: StatusCode, document: String) -> Self {
        let mut reply = Self::as_it_came(head, document);
        reply.status = status;
        reply.headers.insert(CONTENT_TYPE, JSON);
        reply
    }

    /// A fallback's cookies and the name of its account are not the caller's to have.
    pub fn without_account(mut self) -> Self {
        for name in [
            "set-cookie",
            "openai-organization",
            "openai-project",
            "anthropic-organization-id",
        ] {
            self.headers.remove(name);
        }
        self
    }

    pub fn into_whole(self) -> ClientReply {
        let body = Full::new(self.body.clone()).boxed_unsync();
        self.with_body(body)
    }

    pub fn with_body(self, body: ReplyBody) -> ClientReply {
        let mut reply = Response::new(body);
        *reply.status_mut() = self.status;
        *reply.headers_mut() = self.headers;
        reply
    }
}

impl OwnError {
    /// On 424 Hermes goes to its own fallback at once, and the SDKs do not retry. On a 5xx each would ask three times.
    pub fn call_failed(reason: Reason, summary: impl Into<String>) -> Self {
        Self::new(StatusCode::FAILED_DEPENDENCY, reason, summary)
    }

    pub fn new(status: StatusCode, reason: Reason, summary: impl Into<String>) -> Self {
        Self {
            status,
            reason,
            summary: summary.into(),
        }
    }

    pub fn as_reply(&self, wire: Api) -> ClientReply {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, JSON);
        // Only a guard that is full may do better in a moment.
        if self.status != StatusCode::SERVICE_UNAVAILABLE {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        let reply = ProviderReply {
            status: self.status,
            headers,
            body: self.document(wire).to_string().into(),
        };
        reply.into_whole()
    }

    /// This ends a stream that the client has already begun to get.
    pub fn as_event(&self, wire: Api) -> Bytes {
        let mut data = self.document(wire);
        if wire == Api::Responses {
            // The wire has these at the top, and OpenAI's SDK raises only for the `error` beside them.
            data["type"] = json!("error");
            for name in ["code", "message", "param"] {
                data[name] = data["error"][name].clone();
            }
        }
        match wire {
            Api::Chat => format!("data: {data}\n\n").into(),
            Api::Messages | Api::Responses => format!("event: error\ndata: {data}\n\n").into(),
        }
    }

    fn document(&self, wire: Api) -> Value {
        let message = failure_text(self.reason, &self.summary);
        match wire {
            Api::Messages => {
                json!({ "type": "error", "error": { "type": "api_error", "message": message } })
            }
            Api::Chat | Api::Responses => {
                let error = json!({ "message": message, "type": ERROR_TYPE, "param": null, "code": self.reason });
                json!({ "error": error })
            }
        }
    }
}
