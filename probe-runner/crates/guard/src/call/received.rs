//! Once a provider has sent all that it will, this decides whether there is a reply that the client could be given.

use hyper::StatusCode;
use hyper::http::response::Parts;
use model::finding::Finding;
use model::reason::Reason;
use probes::llm::ReplyError;
use probes::llm::exchange::Arriving;
use probes::llm::reply::{Piece, Reply};

use super::context::AttemptContext;
use super::result::AttemptResult;
use crate::assemble::Assembler;
use crate::wire::ProviderReply;

pub struct Received<'a, W> {
    pub arriving: Arriving<'a, W>,
    /// These have not gone to the client.
    pub bytes: Vec<u8>,
    /// There is one if a stream has come for a client that did not ask for one.
    pub assembler: Option<Assembler>,
    /// This is the parser's complaint, if the reply is no complete answer.
    pub error: Option<ReplyError>,
}

impl<W: FnMut(Piece)> Received<'_, W> {
    pub fn judge(self, context: &AttemptContext) -> AttemptResult {
        let reply = self.arriving.reader.reply();
        if let Some(error) = &self.error
            && !may_reach_client(error, reply)
        {
            if error.failure.reason == Reason::Protocol && self.assembler.is_some() {
                context.leg.streams_badly.set(true);
            }
            return AttemptResult::no_answer(error);
        }
        if self.may_be_cut(context) {
            context.leg.streams_badly.set(true);
            return Finding::new(Reason::Cut, "its stream was closed before a finish reason")
                .into();
        }
        let head = self.arriving.release_connection();
        let reply = match self.assembler {
            Some(assembler) => assembled(assembler, &head),
            None => Some(ProviderReply::as_it_came(&head, self.bytes)),
        };
        let Some(reply) = reply else {
            context.leg.streams_badly.set(true);
            return Finding::new(Reason::Cut, "its stream does not make a whole reply").into();
        };
        match self.error {
            Some(error) => AttemptResult::no_answer(&error).with(reply),
            None => AttemptResult::answered(reply),
        }
    }

    /// Gateways close a stream that was cut with the usual terminator, so only a finish reason shows a whole answer.
    fn may_be_cut(&self, context: &AttemptContext) -> bool {
        let reader = &self.arriving.reader;
        let reply = reader.reply();
        let ends_in_an_error = self
            .error
            .as_ref()
            .is_some_and(|error| error.provider_words.is_some());
        let may_lack_choices =
            context.request.body.asks_for_several_choices() && !reply.is_terminated;
        reader.is_stream()
            && !ends_in_an_error
            && (reply.finish_reason.is_none() || may_lack_choices)
    }
}

/// These replies were finished properly, so the client would have got the same without us.
fn may_reach_client(error: &ReplyError, reply: &Reply) -> bool {
    match error.failure.reason {
        Reason::Refused | Reason::TooLarge | Reason::Config => true,
        Reason::Empty => reply.finish_reason.is_some(),
        // A model may leave its own JSON unfinished, and an agent may know how to mend that.
        Reason::Cut => reply.has_stopped_by_itself(),
        _ => false,
    }
}

fn assembled(mut assembler: Assembler, head: &Parts) -> Option<ProviderReply> {
    let (status, document) = match assembler.error.take() {
        Some(error) => (StatusCode::BAD_REQUEST, error.to_string()),
        None => (head.status, assembler.finish()?),
    };
    Some(ProviderReply::in_place_of_stream(head, status, document))
}
