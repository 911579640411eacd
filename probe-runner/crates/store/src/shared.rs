//! This part of the store never touches SQLite, so the event loop and the store's thread share it.

use std::io;
use std::sync::Arc;

use model::record::Record;

use crate::database::RetentionSource;
use crate::folder::StateFolder;
use crate::journal::OwnJournal;
use crate::locks::{Claim, LockName, Locks};
use crate::wait_budget::WaitBudget;
use crate::warning::{OnWarning, Warning, Warnings};

/// Clones share one journal, one set of locks and one budget.
#[derive(Clone)]
pub struct Shared {
    pub folder: StateFolder,
    /// This is false under `--no-record`, when nothing in the folder is created or changed.
    pub is_recording: bool,
    pub retention: Arc<RetentionSource>,
    pub journal: Arc<OwnJournal>,
    pub wait_budget: WaitBudget,
    pub warnings: Arc<Warnings>,
    locks: Locks,
}

impl Shared {
    pub fn new(folder: StateFolder, retention: RetentionSource, on_warning: OnWarning) -> Self {
        Self {
            is_recording: true,
            retention: Arc::new(retention),
            journal: Arc::new(OwnJournal::new(folder.clone())),
            wait_budget: WaitBudget::full(),
            warnings: Arc::new(Warnings::new(on_warning)),
            locks: Locks::default(),
            folder,
        }
    }

    pub fn claim(&self, name: LockName) -> Option<Claim> {
        if !self.is_recording {
            return Some(Claim::NONE);
        }
        match self.locks.claim(&self.folder, name) {
            Ok(claim) => claim,
            Err(error) => {
                let folder = self.folder.path().to_owned();
                self.warnings.tell(&Warning::CannotLock { folder, error });
                Some(Claim::NONE)
            }
        }
    }

    pub fn note(&self, record: &Record) {
        if self.is_recording
            && let Err(error) = self.journal.note(record)
        {
            self.warn_of_journal(error);
        }
    }

    pub fn finish(&self, record: &Record) {
        if self.is_recording
            && let Err(error) = self.journal.finish(record)
        {
            self.warn_of_journal(error);
        }
    }

    fn warn_of_journal(&self, error: io::Error) {
        let folder = self.folder.path().to_owned();
        self.warnings
            .tell(&Warning::CannotJournal { folder, error });
    }
}
