//! This module opens the database when it is needed, and moves records there from the journals.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::database::Database;
use crate::error::Result;
use crate::journal::Abandoned;
use crate::shared::Shared;
use crate::warning::Warning;

/// This says when our own results move from SQLite's log into the file, which costs a sync.
#[derive(Clone, Copy, PartialEq)]
pub enum Checkpoint {
    Now,
    /// Every reader sees the results at once, and the journal keeps them until a later checkpoint.
    Later,
}

pub struct Committer {
    pub shared: Shared,
    database: RefCell<Option<Rc<Database>>>,
}

impl Committer {
    pub fn new(shared: Shared) -> Self {
        Self {
            shared,
            database: RefCell::default(),
        }
    }

    /// Opens the database, and creates it if need be.
    pub fn database(&self) -> Result<Rc<Database>> {
        if let Some(database) = self.opened() {
            return Ok(database);
        }
        let shared = &self.shared;
        if shared.is_recording {
            // If the folder cannot be made, opening the file says so.
            let _ = shared.folder.create();
        }
        let database = Database::open(&shared.folder, &shared.wait_budget, &shared.warnings)
            .map_err(|error| error.in_file(&shared.folder.database()))?;
        let database = Rc::new(database);
        self.database.replace(Some(Rc::clone(&database)));
        Ok(database)
    }

    /// Says whether there is no database, and nothing to put in one.
    pub fn is_unused(&self) -> bool {
        if self.opened().is_some() {
            return false;
        }
        let folder = &self.shared.folder;
        let is_absent = folder.database().try_exists().is_ok_and(|exists| !exists);
        is_absent && !(self.shared.is_recording && folder.journals().exists())
    }

    pub fn commit_or_warn(&self, checkpoint: Checkpoint) {
        let Err(error) = self.commit(checkpoint) else {
            return;
        };
        if self.shared.journal.has_unjournalled() {
            self.shared.warnings.tell(&Warning::ResultLost(error));
        } else if self.shared.folder.journals().is_dir() {
            self.shared.warnings.tell(&Warning::CannotRecord(error));
        }
    }

    /// Adds our finished runs, and those of processes that have gone.
    pub fn commit(&self, checkpoint: Checkpoint) -> Result<()> {
        let shared = &self.shared;
        if !shared.is_recording {
            return Ok(());
        }
        self.forget_removed_database();
        let pending = shared.journal.offer_pending();
        let database = self.database()?;
        let abandoned = self.find_abandoned();
        let has_abandoned = !abandoned.records.is_empty();
        if has_abandoned || !pending.is_empty() {
            let records = abandoned
                .records
                .iter()
                .chain(pending.iter().map(Arc::as_ref));
            database
                .add(records, &shared.retention)
                .map_err(|error| error.in_file(&shared.folder.database()))?;
            shared.wait_budget.refill();
            shared.journal.mark_logged();
        }
        let is_due =
            has_abandoned || (checkpoint == Checkpoint::Now && shared.journal.has_logged());
        // Until a checkpoint the journals are the second copy, since one damaged byte loses all
        // that follows it in the log.
        if is_due && database.checkpoint() {
            abandoned.remove_files();
            shared.journal.mark_checkpointed();
        }
        Ok(())
    }

    /// Leaves nothing in the database's log alone, if no other process is in the way.
    pub fn settle(&self) {
        if self.shared.is_recording
            && let Some(database) = self.opened()
            && database.checkpoint()
            && self.shared.journal.has_logged()
            && database.is_in_place()
        {
            self.shared.journal.mark_checkpointed();
        }
    }

    fn opened(&self) -> Option<Rc<Database>> {
        self.database.borrow().clone()
    }

    fn forget_removed_database(&self) {
        if self.opened().is_none_or(|database| database.is_in_place()) {
            return;
        }
        self.database.replace(None);
        self.shared.journal.mark_log_lost();
        let path = self.shared.folder.database();
        self.shared
            .warnings
            .tell(&Warning::DatabaseRemoved { path });
    }

    fn find_abandoned(&self) -> Abandoned {
        let abandoned = Abandoned::among(self.shared.journal.other_paths());
        for copy in &abandoned.damaged_copies {
            let kept_as = copy.clone();
            self.shared
                .warnings
                .tell(&Warning::DamagedJournal { kept_as });
        }
        abandoned
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        self.settle();
    }
}
