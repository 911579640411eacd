//! An attempt sends the request to one leg. It asks again only to follow a redirect, or without the streaming that we
//! added.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use model::phase::Phase;
use probes::llm::exchange::{Redirects, receive};
use probes::llm::reply::Piece;
use probes::reporter::Reporter;

use super::arrival::{Handling, hold_until_whole};
use super::clock::Clock;
use super::ending::Ending;
use super::leg::Leg;
use super::streaming::Streaming;
use crate::assemble::Assembler;

/// Both sides of the result are an ending, and the error is one that came before any answer began.
pub async fn attempt(
    handling: &Handling<'_>,
    time_left: Duration,
    reporter: &Reporter,
) -> Result<Ending, Ending> {
    let Handling { request, leg, .. } = *handling;
    let started = Instant::now();
    let mut clock = start_clock(leg, time_left);
    let mut destination = leg.destination.clone();
    let mut redirects = Redirects::default();
    let mut streaming = Streaming::best_for(request);
    let is_assembled = !request.body.asks_for_stream();
    let assembler = RefCell::new(is_assembled.then(|| Assembler::new(request.api)));
    let assemble = |piece: Piece| {
        if let Some(assembler) = &mut *assembler.borrow_mut() {
            assembler.absorb(piece);
        }
    };
    loop {
        if streaming == Streaming::Never {
            clock.ignore_silence();
        }
        let timed_out = |alarm| Ending::timed_out(&clock, alarm);
        let mut changes = leg.changes_to_body(request);
        streaming.add_to(&mut changes);
        let body = request.body.with(&changes);
        let pool = &leg.upstream.link.pool;
        let sending = pool.send(
            &destination,
            "POST",
            body,
            Phase::WaitingForFirstToken,
            reporter,
        );
        let response = clock.limit(sending).await.map_err(timed_out)??;
        if response.status().is_redirection() {
            destination.url = redirects.follow(&response, &destination.url)?;
            continue;
        }
        let receiving = receive(response, request.api, started, reporter, assemble);
        match clock.limit(receiving).await.map_err(timed_out)? {
            Ok(arriving) => {
                return Ok(hold_until_whole(handling, arriving, &assembler, clock).await);
            }
            Err(rejection) => match streaming.after(&rejection) {
                Some(plainer) => streaming = plainer,
                None => return Err(Ending::rejected(*rejection)),
            },
        }
    }
}

/// A model that stalled once may only have been thinking, so it gets twice as long.
fn start_clock(leg: &Leg, time_left: Duration) -> Clock {
    let limits = leg.upstream.limits;
    let factor = if leg.has_stalled.get() { 2 } else { 1 };
    Clock::start(limits.first_output * factor, limits.next_output, time_left)
}
