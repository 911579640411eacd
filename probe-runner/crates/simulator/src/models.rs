//! Behaviours chosen by the model's name.

use std::time::Duration;

use crate::{Reply, Request, wire};

pub const MODELS: &str =
    "healthy, large-hangs, hang, empty, truncates, and http-NNN for any status";
const LARGE: usize = 10_000;

pub fn by_model(request: &Request) -> Reply {
    if request.method == "GET" && request.path == "/health" {
        return Reply::whole(200, &[], "ok\n");
    }
    let model = request.json["model"]
        .as_str()
        .filter(|_| request.path.starts_with("/v1/"));
    match model {
        Some("large-hangs") if request.body.len() > LARGE && request.json["stream"] == true => {
            Reply::stream().repeat(": keep-alive\n\n", Duration::from_millis(200))
        }
        Some("large-hangs") if request.body.len() > LARGE => Reply::default().hang(),
        Some("hang") => Reply::default().hang(),
        Some("empty") => wire::answer(request, "", Some(request.body.len() / 4)),
        Some("truncates") => wire::answer(request, "I see no code words.", Some(2048)),
        Some(model) => match model
            .strip_prefix("http-")
            .and_then(|status| status.parse().ok())
        {
            Some(status) => wire::error(status, "simulated failure"),
            None => wire::healthy(request),
        },
        None => wire::error(404, "no such endpoint"),
    }
}
