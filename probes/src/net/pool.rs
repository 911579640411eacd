//! A pool keeps the connections to one host open between requests.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use hyper::Response;
use hyper::body::Bytes;
use model::finding::Failure;
use model::phase::Phase;

use super::body::Body;
use super::client::{self, Sender};
use super::destination::Destination;
use super::tls::Trust;
use super::{connect, request};
use crate::reporter::Reporter;

/// A router may silently forget a connection that is quiet for longer, and a request on it would look like a stall.
const LONGEST_UNUSED: Duration = Duration::from_secs(30);
/// A server that was closing a connection says so within this time. Any later, it may have worked on the request.
const LONGEST_CLOSING: Duration = Duration::from_secs(1);
const MOST_KEPT: usize = 32;

/// Every destination that is given to one pool must have the same origin, proxy and certificates.
#[derive(Default)]
pub struct Pool {
    /// The one that was used last comes last. Some may still be bringing a reply.
    kept: RefCell<Vec<Kept>>,
    trust: Trust,
}

struct Kept {
    sender: Sender,
    used_at: Instant,
}

impl Pool {
    /// Returns once the headers have come, calling that wait `waiting`. Redirects are not followed.
    /// Dropping the body closes its connection.
    pub async fn send(
        &self,
        destination: &Destination,
        method: &str,
        body: Bytes,
        waiting: Phase,
        reporter: &Reporter,
    ) -> Result<Response<Body>, Failure> {
        let request = request::build(destination, method, body)?;
        if let Some(mut sender) = self.take_idle() {
            reporter.phase(waiting.clone());
            let sent = Instant::now();
            match client::send_on(&mut sender, request.clone(), reporter).await {
                Ok(response) => {
                    self.keep(sender);
                    return Ok(response);
                }
                // This says nothing about the server's health.
                Err(_) if sent.elapsed() < LONGEST_CLOSING => {}
                Err(failure) => return Err(failure),
            }
        }
        let connection = connect::open(destination, &self.trust, reporter).await?;
        reporter.phase(waiting);
        let mut sender = client::handshake(connection).await?;
        let response = client::send_on(&mut sender, request, reporter).await?;
        self.keep(sender);
        Ok(response)
    }

    /// Forgets every connection. The replies that are on their way still arrive.
    pub fn clear(&self) {
        self.kept.borrow_mut().clear();
    }

    fn take_idle(&self) -> Option<Sender> {
        let mut kept = self.kept.borrow_mut();
        kept.retain(|kept| !kept.sender.is_closed() && kept.used_at.elapsed() < LONGEST_UNUSED);
        let position = kept.iter().rposition(|kept| kept.sender.is_ready())?;
        Some(kept.remove(position).sender)
    }

    fn keep(&self, sender: Sender) {
        let mut kept = self.kept.borrow_mut();
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        let used_at = Instant::now();
        kept.push(Kept { sender, used_at });
    }
}
