//! `hermes guard`, `heal` and triage ask whether we serve a provider as their Hermes home has it now.

use std::time::Duration;

use hermes::guard::DIGEST_HEADER;
use hyper::body::Incoming;
use hyper::{Request, StatusCode};
use model::reason::Reason;
use percent_encoding::percent_decode_str;
use tokio::time::timeout;

use super::state::Server;
use crate::wire::OwnError;

/// Whoever asks gives up a second later.
const LONGEST_RELOAD: Duration = Duration::from_secs(4);

/// Any other request passes. A home that has changed is read again, so that nobody need send HUP.
pub async fn require_as_asked(
    server: &Server<'_>,
    request: &Request<Incoming>,
) -> Result<(), OwnError> {
    let Some(digest) = request.headers().get(DIGEST_HEADER) else {
        return Ok(());
    };
    let mistake = |why: &str| {
        OwnError::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            Reason::Config,
            server.routes().redactor.line(why),
        )
    };
    let conflict = |why: &str| OwnError::new(StatusCode::CONFLICT, Reason::Config, why);
    if *digest != server.routes().hermes_digest
        && let Ok(Err(why)) = timeout(LONGEST_RELOAD, server.reload()).await
    {
        return Err(mistake(&format!(
            "it keeps its earlier settings, since {why}"
        )));
    }
    let routes = server.routes();
    if *digest != routes.hermes_digest {
        return Err(conflict("it reads another home or profile"));
    }
    let provider =
        percent_decode_str(request.uri().path().trim_start_matches('/')).decode_utf8_lossy();
    match routes.find(&provider) {
        Some(Ok(_)) => Ok(()),
        Some(Err(failure)) => Err(mistake(&failure.summary)),
        None => Err(conflict(&routes.describe_missing(&provider))),
    }
}
