//! An answer is held until it is whole, with no status line before that. Only then is a fault still ours to mend.
//!
//! A stream commits earlier under `/live`, or if its client would otherwise give up on an answer that is flowing.

use model::finding::Failure;
use probes::llm::ReplyError;
use probes::llm::exchange::{Arrival, Arriving};
use probes::llm::reply::Piece;
use probes::llm::sse;
use tokio::time::Instant;

use super::clock::{Alarm, Clock};
use super::context::AttemptContext;
use crate::budget::{OverBudget, Share};
use crate::wire::{Delivery, ProviderReply};

/// A request ended for this reason before the provider had said all that it would.
pub enum Break {
    Unreachable(Failure),
    Clock(Alarm),
    Memory(OverBudget),
}

pub struct Holder<'a> {
    context: &'a AttemptContext<'a>,
    clock: &'a mut Clock,
    /// These have come, and have not gone to the client.
    pub bytes: Vec<u8>,
    /// A client that reads slowly leaves these in our memory too.
    bytes_passed_on: usize,
    share: Share<'a>,
}

impl<'a> Holder<'a> {
    pub fn new(context: &'a AttemptContext<'a>, clock: &'a mut Clock) -> Self {
        Self {
            context,
            clock,
            bytes: Vec::new(),
            bytes_passed_on: 0,
            share: context.budget.share(),
        }
    }

    /// The inner result says whether what came is a complete answer.
    pub async fn read_to_end(
        &mut self,
        arriving: &mut Arriving<'_, impl FnMut(Piece)>,
    ) -> Result<Result<(), ReplyError>, Break> {
        arriving.reader.allow_large_reply();
        if self.context.client_streams() {
            arriving.reader.tolerate_odd_events();
        }
        loop {
            let commits = match self.read_more(arriving).await {
                Ok(Ok(Arrival::Complete)) => return Ok(Ok(())),
                Ok(Err(error)) => return Ok(Err(error)),
                Ok(Ok(Arrival::Partial)) => {
                    self.can_commit(arriving) && self.is_live_and_begun(arriving)
                }
                Err(Break::Clock(Alarm::End)) if self.can_commit(arriving) && self.may_go_on() => {
                    true
                }
                Err(why) => return Err(why),
            };
            if commits {
                self.commit(arriving);
            }
            // An ending waits for the verdict, since it may be a failure that looks like a success.
            if !self.context.client.is_waiting() && !arriving.reader.reply().has_ended() {
                self.pass_on_whole_events();
            }
        }
    }

    async fn read_more(
        &mut self,
        arriving: &mut Arriving<'_, impl FnMut(Piece)>,
    ) -> Result<Result<Arrival, ReplyError>, Break> {
        let is_being_assembled = arriving.reader.is_stream() && !self.context.client_streams();
        let keep = |chunk: &[u8]| {
            if !is_being_assembled {
                self.bytes.extend_from_slice(chunk);
            }
        };
        let read = self.clock.limit(arriving.read_more(keep)).await;
        let reply = arriving.reader.reply();
        self.clock.note(reply);
        let in_memory = self.bytes.len() + self.bytes_passed_on + reply.size();
        self.share.grow_to(in_memory).map_err(Break::Memory)?;
        read.map_err(Break::Clock)
    }

    fn can_commit(&self, arriving: &Arriving<'_, impl FnMut(Piece)>) -> bool {
        let context = self.context;
        context.client_streams() && arriving.reader.is_stream() && context.client.is_waiting()
    }

    fn is_live_and_begun(&self, arriving: &Arriving<'_, impl FnMut(Piece)>) -> bool {
        let reply = arriving.reader.reply();
        let is_live = self.context.request.addressed.delivery == Delivery::Live;
        is_live && reply.has_output() && !reply.has_ended()
    }

    fn may_go_on(&self) -> bool {
        self.clock.is_output_flowing() && Instant::now() < self.context.end
    }

    fn commit(&mut self, arriving: &Arriving<'_, impl FnMut(Piece)>) {
        let context = self.context;
        let head = ProviderReply::as_it_came(&arriving.head, Vec::new());
        context
            .client
            .commit(context.fit_for_caller(head), context.stamp());
        self.clock.postpone_end(context.end);
    }

    fn pass_on_whole_events(&mut self) {
        let length = sse::length_of_whole_events(&self.bytes);
        let events: Vec<_> = self.bytes.drain(..length).collect();
        self.bytes_passed_on += length;
        self.context.client.pass_on(events.into());
    }
}
