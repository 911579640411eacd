//! A probe tells its supervisor what happens as it happens, so a killed probe has already said how far it got.

use std::cell::RefCell;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use model::finding::Finding;
use model::phase::Phase;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

/// A probe runs such a process out of the warden's reach, in a container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteProcess {
    pub exit_code: Option<i32>,
    pub leaked: u32,
    pub cleanup_confirmed: bool,
}

/// Text in an update is unredacted and uncut. The supervisor does both, in that order.
#[derive(Debug, Serialize, Deserialize)]
pub enum Update {
    Phase(Phase),
    Metric(String, Number),
    /// This is a number, a flag, or a text that may quote the other side.
    Evidence(String, Value),
    ClientRequestId(String),
    ProviderRequestId(String),
    /// The fault is this machine's, so no other provider could do better.
    LocalFault,
    /// More output has come. A keep-alive is not that.
    Output,
    Remote(RemoteProcess),
    /// This answers a question of ours. It is read back as data, so the probe has redacted what it quotes.
    Answer(Value),
    Finding(Finding),
}

pub struct Reporter(Sink);

enum Sink {
    Supervisor {
        socket: UnixStream,
        unsent: RefCell<Vec<u8>>,
    },
    Memory(RefCell<Vec<Update>>),
}

impl Reporter {
    pub fn new(supervisor: UnixStream) -> Self {
        Self(Sink::Supervisor {
            socket: supervisor,
            unsent: RefCell::default(),
        })
    }

    /// Makes a reporter for work that runs in the supervisor's own process.
    pub fn in_memory() -> Self {
        Self(Sink::Memory(RefCell::default()))
    }

    /// Gives the updates that were kept in memory.
    pub fn into_updates(self) -> Vec<Update> {
        match self.0 {
            Sink::Memory(updates) => updates.into_inner(),
            Sink::Supervisor { .. } => Vec::new(),
        }
    }

    /// Sends the update now, after those that are queued.
    pub fn send(&self, update: Update) {
        self.queue(update);
        if let Sink::Supervisor { socket, unsent } = &self.0 {
            // With the supervisor gone there is nobody to tell, and the warden is about to end us.
            let _ = (&*socket).write_all(&unsent.take());
        }
    }

    /// Each write wakes the supervisor, so a mere fact waits for the next update that is sent.
    pub fn queue(&self, update: Update) {
        match &self.0 {
            Sink::Memory(updates) => updates.borrow_mut().push(update),
            Sink::Supervisor { unsent, .. } => {
                let mut unsent = unsent.borrow_mut();
                serde_json::to_writer(&mut *unsent, &update).expect("updates are plain data");
                unsent.push(b'\n');
            }
        }
    }

    /// A probe names a phase before anything that may block.
    pub fn phase(&self, phase: Phase) {
        self.send(Update::Phase(phase));
    }

    pub fn evidence(&self, name: &str, value: impl Into<Value>) {
        self.queue(Update::Evidence(name.to_owned(), value.into()));
    }

    pub fn metric(&self, name: impl AsRef<str>, value: impl Into<Number>) {
        self.queue(Update::Metric(name.as_ref().to_owned(), value.into()));
    }

    pub fn time_since(&self, name: impl AsRef<str>, start: Instant) {
        self.metric(name, start.elapsed().as_millis() as u64);
    }
}
