//! An attempt sends the request to one leg. It asks again only to follow a redirect, or without the streaming that we
//! added.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use hyper::Response;
use model::finding::Failure;
use model::phase::Phase;
use probes::llm::exchange::{Redirects, receive};
use probes::llm::reply::Piece;
use probes::net::Body;
use probes::reporter::Reporter;

use super::clock::Clock;
use super::context::AttemptContext;
use super::holding::{Break, Holder};
use super::leg::Leg;
use super::received::Received;
use super::result::AttemptResult;
use super::streaming::Streaming;
use crate::assemble::Assembler;

/// One request to the provider ends the attempt, or shows that another must be sent with less streaming.
type Step = ControlFlow<AttemptResult, Streaming>;

pub async fn attempt(
    context: &AttemptContext<'_>,
    time_left: Duration,
    reporter: &Reporter,
) -> AttemptResult {
    let leg = context.leg;
    let mut clock = start_clock(leg, time_left);
    let mut streaming = Streaming::best_for(context.request, leg);
    // A provider that has just failed may be about to stall, and must leave its fallback some time.
    let is_suspect = leg.streams_badly.get() && !leg.is_last;
    loop {
        if streaming == Streaming::Never && !is_suspect {
            clock.ignore_silence();
        }
        match ask(context, streaming, &mut clock, reporter).await {
            Ok(Step::Continue(plainer)) => streaming = plainer,
            Ok(Step::Break(result)) => return result,
            Err(Break::Unreachable(failure)) => return failure.into(),
            Err(Break::Clock(alarm)) => {
                return AttemptResult::timed_out(&clock, alarm, !leg.is_last);
            }
            Err(Break::Memory(over)) => return AttemptResult::over_budget(&over),
        }
    }
}

async fn ask(
    context: &AttemptContext<'_>,
    streaming: Streaming,
    clock: &mut Clock,
    reporter: &Reporter,
) -> Result<Step, Break> {
    let api = context.request.api();
    let started = Instant::now();
    let sent = clock.limit(send(context, streaming, reporter)).await;
    let response = sent.map_err(Break::Clock)?.map_err(Break::Unreachable)?;
    let assembler = RefCell::new((!context.client_streams()).then(|| Assembler::new(api)));
    let assemble = |piece: Piece| {
        if let Some(assembler) = &mut *assembler.borrow_mut() {
            assembler.absorb(piece);
        }
    };
    let receiving = receive(response, api, started, reporter, assemble);
    let mut arriving = match clock.limit(receiving).await.map_err(Break::Clock)? {
        Ok(arriving) => arriving,
        Err(rejection) => {
            return Ok(
                match streaming.after(rejection.head.status, &rejection.error) {
                    Some(plainer) => Step::Continue(plainer),
                    None => Step::Break(AttemptResult::rejected(*rejection)),
                },
            );
        }
    };

    let mut holder = Holder::new(context, clock);
    let error = holder.read_to_end(&mut arriving).await?.err();
    if let Some(error) = &error
        && let Some(plainer) = streaming.after(arriving.head.status, error)
    {
        return Ok(Step::Continue(plainer));
    }
    let received = Received {
        assembler: assembler.take().filter(|_| arriving.reader.is_stream()),
        arriving,
        bytes: holder.bytes,
        error,
    };
    Ok(Step::Break(received.judge(context)))
}

/// A model that stalled once may only have been thinking, so it gets twice as long.
fn start_clock(leg: &Leg, time_left: Duration) -> Clock {
    let limits = leg.upstream.limits;
    let factor = if leg.has_stalled.get() { 2 } else { 1 };
    Clock::start(limits.first_output * factor, limits.next_output, time_left)
}

/// Returns once the headers of a reply that is no redirect have come.
async fn send(
    context: &AttemptContext<'_>,
    streaming: Streaming,
    reporter: &Reporter,
) -> Result<Response<Body>, Failure> {
    let AttemptContext { request, leg, .. } = *context;
    let mut changes = leg.changes_to_body(request);
    streaming.add_to(&mut changes);
    let body = request.body.with(&changes);
    let pool = &leg.upstream.link.pool;
    let mut destination = leg.destination.clone();
    let mut redirects = Redirects::default();
    loop {
        let waiting = Phase::WaitingForFirstToken;
        let response = pool
            .send(&destination, "POST", body.clone(), waiting, reporter)
            .await?;
        if !response.status().is_redirection() {
            return Ok(response);
        }
        destination.url = redirects.follow(&response, &destination.url)?;
    }
}
