//! A step keeps what it knows of one home in the store.

use std::collections::HashSet;

use model::policy::healing::Memory;
use store::{ActiveJobs, Error, Recorder, Store};

/// Tries are counted for each home, whichever configuration makes them.
pub struct Bookkeeper<'a> {
    pub recorder: &'a Recorder,
    pub home: &'a str,
}

impl Bookkeeper<'_> {
    pub async fn recall(&self) -> Result<Memory, Error> {
        let home = self.home.to_owned();
        let read = move |store: &Store| store.read()?.healing(&home);
        self.recorder.ask(read).await
    }

    pub async fn remember(&self, memory: &Memory) -> Result<(), Error> {
        let home = self.home.to_owned();
        let memory = memory.clone();
        let write = move |store: &Store| store.write()?.set_healing(&home, &memory);
        self.recorder.ask(write).await
    }

    pub async fn note_active_jobs(&self, active: ActiveJobs) -> Result<(), Error> {
        let write = move |store: &Store| store.write()?.note_active_jobs(&active);
        self.recorder.ask(write).await
    }

    /// Gives those of these ids that no record has.
    pub async fn not_recorded(&self, ids: Vec<String>) -> Result<HashSet<String>, Error> {
        let read = move |store: &Store| {
            let database = store.read()?;
            let mut new_ids = HashSet::new();
            for id in ids {
                if !database.has(&id)? {
                    new_ids.insert(id);
                }
            }
            Ok(new_ids)
        };
        self.recorder.ask(read).await
    }
}
