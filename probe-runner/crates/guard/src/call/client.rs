//! A client gets exactly one reply. Once a part of it has gone, all that can follow is the rest or an error event.

use std::cell::RefCell;
use std::convert::Infallible;

use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use model::provider::Api;
use tokio::sync::{mpsc, oneshot};

use crate::wire::{ClientReply, OwnError, ProviderReply, ReplyBody, Stamp};

/// Sending to a client that has left does nothing, and the end of its connection interrupts the call.
pub struct Client {
    wire: Api,
    state: RefCell<State>,
}

enum State {
    Waiting(oneshot::Sender<ClientReply>),
    /// The limit on a stream's size also bounds what a slow reader leaves in this channel.
    Committed(mpsc::UnboundedSender<Bytes>),
    Answered,
}

impl Client {
    pub fn new(wire: Api, reply_to: oneshot::Sender<ClientReply>) -> Self {
        Self {
            wire,
            state: RefCell::new(State::Waiting(reply_to)),
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(*self.state.borrow(), State::Waiting(_))
    }

    /// Sends the status and the headers, so that the body can follow as it comes.
    pub fn commit(&self, head: ProviderReply, stamp: Stamp) {
        let (sender, receiver) = mpsc::unbounded_channel();
        if let State::Waiting(reply_to) = self.state.replace(State::Committed(sender)) {
            send_stamped(reply_to, head.with_body(body_from(receiver)), stamp);
        }
    }

    pub fn pass_on(&self, events: Bytes) {
        if let State::Committed(sender) = &*self.state.borrow() {
            let _ = sender.send(events);
        }
    }

    /// After a commit, the reply's body is only what has not been passed on yet.
    pub fn answer(&self, reply: ProviderReply, stamp: Stamp) {
        match self.state.replace(State::Answered) {
            State::Waiting(reply_to) => send_stamped(reply_to, reply.into_whole(), stamp),
            State::Committed(sender) => drop(sender.send(reply.body)),
            State::Answered => {}
        }
    }

    /// This does nothing if the client has had its answer.
    pub fn fail(&self, error: &OwnError, stamp: Stamp) {
        match self.state.replace(State::Answered) {
            State::Waiting(reply_to) => send_stamped(reply_to, error.as_reply(self.wire), stamp),
            State::Committed(sender) => drop(sender.send(error.as_event(self.wire))),
            State::Answered => {}
        }
    }
}

fn send_stamped(reply_to: oneshot::Sender<ClientReply>, mut reply: ClientReply, stamp: Stamp) {
    stamp.put_on(&mut reply);
    let _ = reply_to.send(reply);
}

fn body_from(mut receiver: mpsc::UnboundedReceiver<Bytes>) -> ReplyBody {
    let frames = stream::poll_fn(move |context| {
        let next = receiver.poll_recv(context);
        next.map(|bytes| Some(Ok::<_, Infallible>(Frame::data(bytes?))))
    });
    StreamBody::new(frames).boxed_unsync()
}
