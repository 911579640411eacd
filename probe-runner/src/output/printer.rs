//! Printing that never holds up the supervisor behind a stalled reader.

use std::sync::mpsc;

pub struct Printer {
    thread: Option<(mpsc::Sender<String>, std::thread::JoinHandle<()>)>,
    /// With no thread, what waits until the supervisor is done.
    held: String,
}

impl Printer {
    /// A pipe takes this much without blocking.
    const SURE_TO_FIT: usize = 4096;

    pub fn new(threaded: bool) -> Self {
        let spawn = || {
            let (sender, texts) = mpsc::channel::<String>();
            let print = move || {
                texts.iter().for_each(|first| {
                    super::print_or_warn(
                        [first]
                            .into_iter()
                            .chain(texts.try_iter())
                            .collect::<String>(),
                    )
                })
            };
            Some((sender, std::thread::Builder::new().spawn(print).ok()?))
        };
        Self {
            thread: threaded.then(spawn).flatten(),
            held: String::new(),
        }
    }

    pub fn print(&mut self, text: String) {
        match &self.thread {
            Some((sender, _)) => _ = sender.send(text),
            None if self.held.is_empty()
                && text.len() <= Self::SURE_TO_FIT
                && super::is_writable(std::io::stdout(), 0) =>
            {
                super::print_or_warn(text)
            }
            None => self.held += &text,
        }
    }

    pub fn finish(self) {
        if let Some((sender, thread)) = self.thread {
            drop(sender);
            let _ = thread.join();
        }
        super::print_or_warn(self.held);
    }
}
