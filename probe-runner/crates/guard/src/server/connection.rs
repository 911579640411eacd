//! A connection's requests are handled beside it, so that a call is still recorded after its client has left.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::StatusCode;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use model::reason::Reason;
use nix::libc::SIGPIPE;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use warden::{Interrupt, Interrupts};

use super::intake::{self, Exchange};
use super::state::Server;
use crate::wire::OwnError;

/// A client has this long to take its last reply and send the head of its next request.
const LONGEST_IDLE: Duration = Duration::from_mins(1);
const LONGEST_IDLE_WHEN_FULL: Duration = Duration::from_secs(1);
/// This also limits the head of a request.
const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    Enough,
    /// This many connections are open already, so this one is only told so.
    Full(usize),
}

pub async fn serve(server: &Server<'_>, socket: TcpStream, room: Room) {
    // The reply is still right if this fails.
    let _ = socket.set_nodelay(true);
    let (exchanges, mut arrivals) = mpsc::unbounded_channel();
    let hand_over = service_fn(|request| {
        let (reply_to, reply) = oneshot::channel();
        let _ = exchanges.send(Exchange { request, reply_to });
        reply
    });
    let mut builder = http1::Builder::new();
    let builder = builder.max_buf_size(BUFFER_BYTES);
    let mut http = Box::pin(builder.serve_connection(TokioIo::new(socket), hand_over));

    let client_left = Interrupts::without_signals();
    let mut handlers = FuturesUnordered::new();
    let mut idle_since = Instant::now();
    let mut is_closing = false;
    loop {
        tokio::select! {
            biased;
            _ = &mut http => break,
            Some(exchange) = arrivals.recv() => handlers.push(Box::pin(handle(server, exchange, room, &client_left))),
            Some(()) = handlers.next() => idle_since = Instant::now(),
            () = sleep_until(idle_since + room.longest_idle()), if handlers.is_empty() => break,
            () = server.aborting.cancelled() => break,
            () = server.draining.cancelled(), if !is_closing => {
                http.as_mut().graceful_shutdown();
                is_closing = true;
            }
        }
    }
    drop(http);
    // To a call, a client that has gone is what a broken pipe is to a program.
    client_left.raise(Interrupt::Signal(SIGPIPE));
    while handlers.next().await.is_some() {}
}

async fn handle(server: &Server<'_>, exchange: Exchange, room: Room, client_left: &Interrupts) {
    match room {
        Room::Enough => intake::handle(server, exchange, client_left).await,
        Room::Full(limit) => {
            let summary = format!("the limit of {limit} connections is reached");
            let error = OwnError::new(StatusCode::SERVICE_UNAVAILABLE, Reason::Overloaded, summary);
            exchange.refuse(&error).await;
        }
    }
}

impl Room {
    fn longest_idle(self) -> Duration {
        match self {
            Self::Enough => LONGEST_IDLE,
            Self::Full(_) => LONGEST_IDLE_WHEN_FULL,
        }
    }
}
