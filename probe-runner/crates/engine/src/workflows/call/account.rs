//! The closing account of a `call` says what is done, who answered it, and what is left.

use std::path::PathBuf;

use model::reason::Status;
use model::record::Record;
use probes::llm::call::{Author, Provenance};

pub struct Account {
    pub units: Vec<UnitAccount>,
    /// This provider was to be asked before any fallback.
    pub asked: Option<Author>,
}

pub struct UnitAccount {
    pub input: PathBuf,
    pub fate: Fate,
    /// This says where the reply that it has now came from.
    pub provenance: Option<Provenance>,
    /// An earlier reply was moved to this path.
    pub reply_set_aside: Option<PathBuf>,
}

#[derive(Default)]
pub enum Fate {
    #[default]
    NotStarted,
    /// An earlier run had finished it.
    Skipped,
    Answered(Status),
    Unanswered(Box<Record>),
}

impl Account {
    pub fn is_complete(&self) -> bool {
        self.units.iter().all(|unit| unit.fate.is_done())
    }

    pub fn status(&self) -> Status {
        let statuses = self.units.iter().map(|unit| unit.fate.status());
        statuses.max().unwrap_or(Status::Ok)
    }
}

impl Fate {
    pub(super) fn of(record: Record) -> Self {
        if record.reason.succeeded() {
            Self::Answered(record.status)
        } else {
            Self::Unanswered(Box::new(record))
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self, Self::Skipped | Self::Answered(_))
    }

    pub fn is_skipped(&self) -> bool {
        matches!(self, Self::Skipped)
    }

    /// Work that is left is never merely degraded.
    fn status(&self) -> Status {
        match self {
            Self::NotStarted => Status::Unknown,
            Self::Skipped => Status::Ok,
            Self::Answered(status) => *status,
            Self::Unanswered(record) => record.status.max(Status::Unknown),
        }
    }
}
