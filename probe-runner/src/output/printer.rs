//! A printer never holds up the event loop behind a stalled reader.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use super::terminal::{is_writable, print_or_warn};

/// A pipe that has any room takes this much without blocking.
const SURE_TO_FIT: usize = 4096;

pub struct Printer {
    /// The thread is started by the first text, since the wardens must be forked before it.
    wants_thread: bool,
    thread: Option<PrintingThread>,
    /// With no thread, this waits until the event loop is done.
    held: String,
}

struct PrintingThread {
    texts: Sender<String>,
    handle: JoinHandle<()>,
}

impl Printer {
    /// One text is not worth a thread.
    pub fn for_one() -> Self {
        Self {
            wants_thread: false,
            thread: None,
            held: String::new(),
        }
    }

    pub fn for_many() -> Self {
        Self {
            wants_thread: true,
            ..Self::for_one()
        }
    }

    pub fn print(&mut self, text: String) {
        if self.wants_thread {
            self.wants_thread = false;
            self.thread = PrintingThread::start();
        }
        if let Some(thread) = &self.thread {
            let _ = thread.texts.send(text);
        } else if self.held.is_empty()
            && text.len() <= SURE_TO_FIT
            && is_writable(std::io::stdout(), 0)
        {
            print_or_warn(text);
        } else {
            self.held += &text;
        }
    }

    /// Waits until the reader has all that was printed.
    pub fn flush(&mut self) {
        if let Some(thread) = self.thread.take() {
            drop(thread.texts);
            let _ = thread.handle.join();
        }
        print_or_warn(std::mem::take(&mut self.held));
    }
}

impl PrintingThread {
    fn start() -> Option<Self> {
        let (texts, receiver) = mpsc::channel();
        let handle = thread::Builder::new()
            .spawn(move || print_all(&receiver))
            .ok()?;
        Some(Self { texts, handle })
    }
}

/// Whatever has queued up meanwhile goes out in one write.
fn print_all(texts: &Receiver<String>) {
    for mut text in texts {
        text.extend(texts.try_iter());
        print_or_warn(text);
    }
}
