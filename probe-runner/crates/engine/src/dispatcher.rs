//! Every event of every run passes through here, so that no command can record or notify in a way of its own.

use std::cell::RefCell;
use std::collections::HashSet;

use model::record::Record;
use store::Recorder;

use crate::events::{Event, Observers, Warning};

pub struct Dispatcher<'a> {
    pub recorder: &'a Recorder,
    observers: &'a Observers,
    /// The notifier is to tell of the results under these names.
    monitored: HashSet<String>,
    to_tell: RefCell<Vec<Record>>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(recorder: &'a Recorder, observers: &'a Observers, monitored: &[String]) -> Self {
        let monitored = monitored.iter().cloned().collect();
        Self {
            recorder,
            observers,
            monitored,
            to_tell: RefCell::default(),
        }
    }

    pub fn dispatch(&self, event: Event) {
        match event {
            // During the wait for a retry, other calls must already see the failure that caused it.
            Event::AttemptStarting { run } | Event::Retrying { run, .. } => self.recorder.note(run),
            Event::Finished { run } => {
                self.recorder.finish(run);
                if self.monitored.contains(&run.probe) {
                    self.to_tell.borrow_mut().push(run.clone());
                }
            }
            _ => {}
        }
        self.observers.tell(event);
    }

    pub fn warn(&self, warning: &Warning) {
        self.dispatch(Event::Warning(warning));
    }

    /// Hands the notifier the results that it is to tell of. They go together, so that they share one message.
    pub fn take_results_to_tell(&self) -> Vec<Record> {
        self.to_tell.take()
    }
}
