//! What a probe tells its supervisor. Events are sent as they happen, so a killed probe has already said how far it got.

use std::cell::RefCell;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use model::finding::Finding;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
