//! An answer is held until it is whole, with no status line before that. Only then is a fault still ours to mend.
//!
//! A stream commits earlier under `/live`, or if its client would otherwise give up on an answer that is flowing.

use std::cell::RefCell;

use hyper::StatusCode;
use hyper::http::response::Parts;
use model::finding::{Failure, Finding};
use model::reason::Reason;
use probes::llm::ReplyError;
use probes::llm::exchange::{Arrival, Arriving};
use probes::llm::reply::{Piece, Reply, ToolCall};
use probes::llm::sse;
use tokio::time::Instant;

use super::client::Client;
use super::clock::{Alarm, Clock};
use super::ending::Ending;
use super::leg::Leg;
use super::request::CallRequest;
use crate::assemble::Assembler;
use crate::wire::{Manner, ProviderReply, Stamp};

/// This is one leg of one call.
#[derive(Clone, Copy)]
pub struct Handling<'a> {
    pub request: &'a CallRequest,
    pub leg: &'a Leg<'a>,
    pub client: &'a Client,
    pub id: &'a str,
    /// Not even a stream that has committed goes on past this.
    pub end: Instant,
}

/// This is what has come and has not gone to the client.
struct Held {
    head: Parts,
    bytes: Vec<u8>,
    /// There is one if a stream has come for a client that did not ask for one.
    assembler: Option<Assembler>,
}

/// `assembler` is being fed by `arriving`, unless the client streams.
pub async fn hold_until_whole(
    handling: &Handling<'_>,
    mut arriving: Arriving<'_, impl FnMut(Piece)>,
    assembler: &RefCell<Option<Assembler>>,
    mut clock: Clock,
) -> Ending {
    arriving.reader.allow_large_reply();
    let mut bytes = Vec::new();
    let verdict = match handling
        .read_to_end(&mut arriving, &mut bytes, &mut clock)
        .await
    {
        Ok(verdict) => verdict,
        Err(alarm) => return Ending::timed_out(&clock, alarm),
    };
    let reply = arriving.reader.reply();
    let verdict = handling.check_ending(reply, verdict);
    let is_passable = verdict
        .as_ref()
        .err()
        .is_none_or(|error| may_reach_client(error, reply));
    if !is_passable && let Err(error) = &verdict {
        return Ending::no_answer(error);
    }
    let held = Held {
        bytes,
        assembler: assembler.take().filter(|_| arriving.reader.is_stream()),
        head: arriving.release_connection(),
    };
    match (held.into_reply(), verdict) {
        (Some(reply), Ok(())) => Ending::answered(reply),
        (Some(reply), Err(error)) => Ending::no_answer(&error).with(reply),
        (None, _) => Finding::new(Reason::Cut, "its stream does not make a whole reply").into(),
    }
}

impl Handling<'_> {
    pub fn stamp(&self) -> Stamp<'_> {
        Stamp {
            id: self.id,
            provider: &self.leg.upstream.name,
        }
    }

    pub fn fit_for_caller(&self, reply: ProviderReply) -> ProviderReply {
        if self.leg.is_own() {
            reply
        } else {
            reply.without_account()
        }
    }

    async fn read_to_end(
        &self,
        arriving: &mut Arriving<'_, impl FnMut(Piece)>,
        bytes: &mut Vec<u8>,
        clock: &mut Clock,
    ) -> Result<Result<(), ReplyError>, Alarm> {
        let client_streams = self.request.body.asks_for_stream();
        let is_live = self.request.addressed.manner == Manner::Live;
        loop {
            let keeps_bytes = client_streams || !arriving.reader.is_stream();
            let keep = |chunk: &[u8]| {
                if keeps_bytes {
                    bytes.extend_from_slice(chunk);
                }
            };
            let read = clock.limit(arriving.read_more(keep)).await;
            let reply = arriving.reader.reply();
            clock.note(reply);
            let can_commit =
                client_streams && arriving.reader.is_stream() && self.client.is_waiting();
            let commits = match read {
                Ok(Ok(Arrival::Complete)) => return Ok(Ok(())),
                Ok(Err(error)) => return Ok(Err(error)),
                Ok(Ok(Arrival::Partial)) => {
                    can_commit && is_live && reply.has_output() && !reply.has_ended()
                }
                Err(Alarm::End)
                    if can_commit && clock.is_output_flowing() && Instant::now() < self.end =>
                {
                    true
                }
                Err(alarm) => return Err(alarm),
            };
            if commits {
                let head = ProviderReply::as_it_came(&arriving.head, Vec::new());
                self.client.commit(self.fit_for_caller(head), self.stamp());
                clock.postpone_end(self.end);
            }
            // An ending waits for the verdict, since it may be a failure that looks like a success.
            if !self.client.is_waiting() && !reply.has_ended() {
                let whole_events = bytes.drain(..sse::length_of_whole_events(bytes));
                self.client.pass_on(whole_events.collect::<Vec<_>>().into());
            }
        }
    }

    /// A gateway may close a stream that was cut with the usual marker, or with a part of a refusal.
    fn check_ending(
        &self,
        reply: &Reply,
        verdict: Result<(), ReplyError>,
    ) -> Result<(), ReplyError> {
        let has_half_a_call = !reply.tool_calls.iter().all(ToolCall::is_whole);
        let summary = if verdict.is_ok() && reply.finish_reason.is_none() && has_half_a_call {
            "the stream ended in the middle of a tool call"
        } else if verdict.is_ok()
            && self.request.body.asks_for_several_choices()
            && !reply.is_terminated
        {
            "the stream ended before all its choices had"
        } else if verdict.as_ref().is_err_and(is_refusal) && !reply.has_ended() {
            "the stream ended in the middle of a refusal"
        } else {
            return verdict;
        };
        Err(Failure::new(Reason::Cut, summary).into())
    }
}

fn is_refusal(error: &ReplyError) -> bool {
    error.failure.reason == Reason::Refused && error.provider_words.is_none()
}

/// These are complete replies that say something about the request, and no sign of a broken provider.
fn may_reach_client(error: &ReplyError, reply: &Reply) -> bool {
    match error.failure.reason {
        Reason::Refused | Reason::TooLarge | Reason::Config => true,
        Reason::Empty => reply.finish_reason.is_some(),
        _ => false,
    }
}

impl Held {
    fn into_reply(self) -> Option<ProviderReply> {
        let Some(mut assembler) = self.assembler else {
            return Some(ProviderReply::as_it_came(&self.head, self.bytes));
        };
        let reply = match assembler.error.take() {
            Some(error) => {
                ProviderReply::in_place_of_stream(&self.head, StatusCode::BAD_REQUEST, &error)
            }
            None => ProviderReply::in_place_of_stream(
                &self.head,
                self.head.status,
                &assembler.finish()?,
            ),
        };
        Some(reply)
    }
}
