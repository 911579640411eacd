//! What a probe tells its supervisor. Events are sent as they happen, so a killed probe has already said how far it got.

use std::cell::RefCell;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Reason;

/// A conclusion and its evidence. The text is unredacted and uncut: the supervisor does both, in that order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub reason: Reason,
    pub summary: String,
    pub advice: Option<String>,
    /// How long the other side asked to be left alone.
    pub retry_after: Option<Duration>,
    pub hint: Option<Hint>,
}

/// What is known about a failure that could change its reason.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    /// Nothing that we know says why the request was refused. If a smaller one passes, its size did.
    UnexplainedRefusal,
    /// The model was serving, and spent its whole output cap before it had an answer.
    OutputCapReached,
}

impl Finding {
    pub fn new(reason: Reason, summary: impl Into<String>) -> Self {
        Self { reason, summary: summary.into(), advice: None, retry_after: None, hint: None }
    }

    pub fn config(summary: impl Into<String>) -> Self {
        Self::new(Reason::Config, summary)
    }

    /// A smaller request might not have ended this way.
    pub fn size_explains(&self) -> bool {
        self.reason.size_explains() || self.hint == Some(Hint::UnexplainedRefusal)
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

/// A process that a probe runs out of the warden's reach, in a container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteProcess {
    pub exit_code: Option<i32>,
    pub leaked: u32,
    pub cleanup_confirmed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Metric(String, serde_json::Number),
    /// A number, a flag or a text. The text may quote the other side, so the supervisor redacts it.
    Detail(String, Value),
    /// Our own data, which is read back and so must not be redacted.
    OwnDetail(String, Value),
    /// More output has come. A keep-alive is not that.
    Progress,
    Remote(RemoteProcess),
    Finding(Finding),
}

/// The programs that were killed, apart from the one that we started.
pub const KILLED: &str = "killed";
pub const PHASE: &str = "phase";
pub const PROVIDER_REQUEST_ID: &str = "provider_request_id";
pub const CLIENT_REQUEST_ID: &str = "client_request_id";
/// Set when the fault is this machine's, so that no other provider could do better.
pub const LOCAL_FAULT: &str = "local_fault";
pub const FIRST_TOKEN_MS: &str = "first_token_ms";

pub struct Reporter {
    supervisor: UnixStream,
    unsent: RefCell<Vec<u8>>,
}

impl Reporter {
    pub fn new(supervisor: UnixStream) -> Self {
        Self { supervisor, unsent: RefCell::default() }
    }

    pub fn send(&self, event: &Event) {
        self.queue(event);
        // With the supervisor gone there is nobody to tell, and the warden is about to end us.
        let _ = (&self.supervisor).write_all(&self.unsent.take());
    }

    /// A probe names a phase before anything that may block, and what was queued goes out with it.
    pub fn phase(&self, phase: &str) {
        self.send(&Event::OwnDetail(PHASE.to_owned(), phase.into()));
    }

    /// Each write wakes the supervisor, so facts wait for the next phase or event.
    fn queue(&self, event: &Event) {
        let mut unsent = self.unsent.borrow_mut();
        serde_json::to_writer(&mut *unsent, event).expect("events are plain data");
        unsent.push(b'\n');
    }

    pub fn detail(&self, name: &str, value: impl Into<Value>) {
        self.queue(&Event::Detail(name.to_owned(), value.into()));
    }

    pub fn own_detail(&self, name: &str, value: impl Into<Value>) {
        self.queue(&Event::OwnDetail(name.to_owned(), value.into()));
    }

    pub fn metric(&self, name: &str, value: impl Into<serde_json::Number>) {
        self.queue(&Event::Metric(name.to_owned(), value.into()));
    }

    pub fn time_since(&self, name: &str, start: Instant) {
        self.metric(name, start.elapsed().as_millis() as u64);
    }
}
