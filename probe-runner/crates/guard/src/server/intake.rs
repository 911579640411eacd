//! A request is screened and read. It then becomes a call, passes through, or is refused.

use hyper::body::{Bytes, Incoming};
use hyper::header::{CONNECTION, CONTENT_ENCODING, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Request, StatusCode};
use model::finding::Failure;
use model::provider::Api;
use model::reason::Reason;
use tokio::sync::oneshot;
use warden::Interrupts;

use super::inquiry;
use super::pass_through;
use super::request_reading::{self, discard};
use super::state::Server;
use crate::call::{self, CallRequest, Facilities};
use crate::routes::{Route, Routes};
use crate::wire::{self, Addressed, ClientReply, OwnError, RequestBody, Resource};

/// This is one request, and the way back to its client.
pub struct Exchange {
    pub request: Request<Incoming>,
    pub reply_to: oneshot::Sender<ClientReply>,
}

/// This request is for a provider that we have.
struct Screened<'a> {
    addressed: Addressed,
    route: &'a Result<Route, Failure>,
}

pub async fn handle(server: &Server<'_>, exchange: Exchange, client_left: &Interrupts) {
    if let Err(error) = admit(server, &exchange.request).await {
        return exchange.refuse(&error).await;
    }
    let routes = server.routes();
    let screened = match screen(&routes, &exchange.request) {
        Ok(screened) => screened,
        Err(error) => return exchange.refuse(&error).await,
    };
    let mut exchange = exchange;
    let mut share = server.budget.share();
    let body = match request_reading::read(exchange.request.body_mut(), &mut share).await {
        Ok(body) => body,
        Err(error) => return exchange.refuse(&error).await,
    };
    let call_body = match body_of_call(&screened.addressed, &exchange.request, &body) {
        Ok(call_body) => call_body,
        Err(error) => return exchange.refuse(&error).await,
    };
    let (head, _) = exchange.request.into_parts();
    let Some(call_body) = call_body else {
        tokio::select! {
            reply = pass_on(server, &routes, &screened, &head, body) => drop(exchange.reply_to.send(reply)),
            () = client_left.any() => {}
        }
        return;
    };
    let request = CallRequest {
        addressed: screened.addressed,
        headers: head.headers,
        body: call_body,
    };
    let facilities = Facilities {
        session: server.session,
        cache: &server.cache,
        budget: &server.budget,
        redactor: &routes.redactor,
        config: routes.config.as_deref(),
        token: server.token.as_ref(),
        client_left,
    };
    let record = call::answer(facilities, screened.route, &request, exchange.reply_to).await;
    server.backlog.note(record);
}

impl Exchange {
    pub async fn refuse(self, error: &OwnError) {
        let addressed = Addressed::parse(self.request.method(), self.request.uri());
        let mut reply = error.as_reply(addressed.map_or(Api::Chat, |addressed| addressed.wire()));
        reply
            .headers_mut()
            .insert(CONNECTION, HeaderValue::from_static("close"));
        let _ = self.reply_to.send(reply);
        discard(self.request.into_body()).await;
    }
}

async fn admit(server: &Server<'_>, request: &Request<Incoming>) -> Result<(), OwnError> {
    if !wire::is_from_this_machine(request.headers()) {
        let summary = "it serves no browser, and answers only to a loopback address or localhost";
        return Err(OwnError::new(
            StatusCode::FORBIDDEN,
            Reason::Config,
            summary,
        ));
    }
    inquiry::require_as_asked(server, request).await
}

fn screen<'a>(routes: &'a Routes, request: &Request<Incoming>) -> Result<Screened<'a>, OwnError> {
    let not_found = |summary| OwnError::new(StatusCode::NOT_FOUND, Reason::Config, summary);
    let Some(addressed) = Addressed::parse(request.method(), request.uri()) else {
        return Err(not_found(
            "no such path; it serves paths such as /PROVIDER/chat/completions".to_owned(),
        ));
    };
    match routes.find(&addressed.provider) {
        Some(route) => Ok(Screened { addressed, route }),
        None => Err(not_found(routes.describe_missing(&addressed.provider))),
    }
}

/// Gives `None` for a request that is no call, or whose answer we could not follow.
fn body_of_call(
    addressed: &Addressed,
    request: &Request<Incoming>,
    body: &Bytes,
) -> Result<Option<RequestBody>, OwnError> {
    if addressed.resource == Resource::Other || request.headers().contains_key(CONTENT_ENCODING) {
        return Ok(None);
    }
    let body = RequestBody::parse(body.clone()).map_err(|error| {
        let summary = format!("the request is not a JSON object: {error}");
        OwnError::new(StatusCode::BAD_REQUEST, Reason::Config, summary)
    })?;
    Ok((!body.runs_in_background()).then_some(body))
}

async fn pass_on(
    server: &Server<'_>,
    routes: &Routes,
    screened: &Screened<'_>,
    head: &Parts,
    body: Bytes,
) -> ClientReply {
    let Screened { addressed, route } = screened;
    let forwarded = match route {
        Ok(route) => {
            pass_through::forward(route, addressed, head, body, server.token.as_ref()).await
        }
        Err(failure) => Err(failure.clone()),
    };
    match forwarded {
        Ok(reply) => reply.into_whole(),
        Err(failure) => {
            let summary = routes.redactor.line(&failure.summary);
            OwnError::call_failed(failure.reason, summary).as_reply(addressed.wire())
        }
    }
}
