//! The store's thread does jobs one at a time, in the order in which they were sent.

use std::cell::OnceCell;
use std::sync::mpsc;

use crate::shared::Shared;
use crate::store::Store;

type Job = Box<dyn FnOnce(&Store) + Send>;

/// This starts no thread before the first job, because wardens are forked before any thread.
pub struct Worker {
    shared: Shared,
    place: OnceCell<Place>,
}

enum Place {
    /// The thread keeps the process's signal mask, as our other threads do.
    Thread(mpsc::Sender<Job>),
    /// No thread could be started, as under `ulimit -u`, and the run must still be recorded.
    Here(Box<Store>),
}

impl Worker {
    pub fn new(shared: Shared) -> Self {
        Self {
            shared,
            place: OnceCell::new(),
        }
    }

    pub fn send(&self, job: impl FnOnce(&Store) + Send + 'static) {
        match self.place.get_or_init(|| self.start()) {
            Place::Thread(jobs) => jobs
                .send(Box::new(job))
                .expect("the store's thread lives as long as its queue"),
            Place::Here(store) => job(store),
        }
    }

    /// Does all later jobs on the calling thread, unless the store's thread has already started.
    pub fn start_no_thread(&self) {
        self.place.get_or_init(|| self.here());
    }

    fn start(&self) -> Place {
        let (sender, jobs) = mpsc::channel();
        let shared = self.shared.clone();
        match std::thread::Builder::new().spawn(move || serve(shared, jobs)) {
            Ok(_) => Place::Thread(sender),
            Err(_) => self.here(),
        }
    }

    fn here(&self) -> Place {
        Place::Here(Box::new(Store::over(self.shared.clone())))
    }
}

fn serve(shared: Shared, jobs: mpsc::Receiver<Job>) {
    let store = Store::over(shared);
    for job in jobs {
        job(&store);
    }
}
