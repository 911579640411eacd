//! `hermes guard`, `heal` and triage ask whether we serve a provider as their Hermes home has it now.

use hermes::guard::DIGEST_HEADER;
use hyper::body::Incoming;
use hyper::{Request, StatusCode};
use model::reason::Reason;
use percent_encoding::percent_decode_str;

use super::state::Server;
use crate::wire::OwnError;

const OUT_OF_DATE: &str =
    "it reads another home or profile, or has refused the latest changes, as its log says";

/// Any other request passes. A home that has changed is read again, so that nobody need send HUP.
pub fn require_as_asked(server: &Server, request: &Request<Incoming>) -> Result<(), OwnError> {
    let Some(digest) = request.headers().get(DIGEST_HEADER) else {
        return Ok(());
    };
    let routes = server.routes();
    let conflict = |why| Err(OwnError::new(StatusCode::CONFLICT, Reason::Config, why));
    if *digest != routes.hermes_digest {
        server.reload_wanted.notify_one();
        return conflict(OUT_OF_DATE.to_owned());
    }
    let provider =
        percent_decode_str(request.uri().path().trim_start_matches('/')).decode_utf8_lossy();
    match routes.find(&provider) {
        Some(Ok(_)) => Ok(()),
        Some(Err(failure)) => conflict(routes.redactor.line(&failure.summary)),
        None => conflict(routes.describe_missing(&provider)),
    }
}
