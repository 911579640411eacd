//! The name of the model in a request chooses how the provider behaves.

use std::time::Duration;

use crate::reply::Reply;
use crate::request::Request;
use crate::{faults, wire};

/// This lists, for people, the names that [`by_model`] knows beside the [`FAULTS`](crate::FAULTS).
pub const MODELS: &str = "healthy, large-hangs, truncates, slow-SECONDS, http-STATUS";

/// `large-hangs` answers no request that is longer than this.
const LARGE_REQUEST_BYTES: usize = 10_000;
/// `truncates` reads only this much of a prompt.
const WINDOW_TOKENS: usize = 2048;
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(200);

/// Behaves as the request's model is named. A name that it does not know is healthy.
pub fn by_model(request: &Request) -> Reply {
    if request.method == "GET" && request.path == "/health" {
        return Reply::whole(200, &[], "ok\n");
    }
    match request.json["model"].as_str() {
        Some(model) if request.path.starts_with("/v1/") => behave_as(model, request),
        _ => wire::error(404, "no such endpoint"),
    }
}

fn behave_as(model: &str, request: &Request) -> Reply {
    if let Some(status) = status_named_by(model) {
        return wire::error(status, "simulated failure");
    }
    if let Some(reply) = faults::named(model, request) {
        return reply;
    }
    if let Some(seconds) = model
        .strip_prefix("slow-")
        .and_then(|text| text.parse().ok())
    {
        return faults::slow(Duration::from_secs(seconds), request);
    }
    match model {
        "large-hangs" if request.body.len() > LARGE_REQUEST_BYTES => never_answer(request),
        "truncates" => wire::answer(request, "I see no code words.", Some(WINDOW_TOKENS)),
        _ => wire::healthy(request),
    }
}

fn status_named_by(model: &str) -> Option<u16> {
    model.strip_prefix("http-")?.parse().ok()
}

fn never_answer(request: &Request) -> Reply {
    if request.wants_stream() {
        Reply::stream().repeat(": keep-alive\n\n", KEEP_ALIVE_INTERVAL)
    } else {
        Reply::default().hang()
    }
}
