//! Trouble that does not stop a run is handed to the caller, once for each kind.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::io;
use std::iter::successors;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crate::error::Error;

/// This hears of each warning, on whichever thread met the trouble.
pub type OnWarning = Box<dyn Fn(&Warning) + Send + Sync>;

#[derive(Debug)]
pub enum Warning {
    CannotLock {
        folder: PathBuf,
        error: io::Error,
    },
    CannotJournal {
        folder: PathBuf,
        error: io::Error,
    },
    /// The database refused results that are safe in a journal.
    CannotRecord(Error),
    /// The database refused a result that is in no journal either.
    ResultLost(Error),
    /// A decision went ahead without history.
    CannotRead(Box<dyn std::error::Error + Send + Sync>),
    DamagedLog {
        log: PathBuf,
        kept_as: PathBuf,
    },
    DamagedJournal {
        kept_as: PathBuf,
    },
    DatabaseRemoved {
        path: PathBuf,
    },
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CannotLock { folder, error } => write!(
                f,
                "cannot lock in {}, so overlaps go unnoticed: {error}",
                folder.display()
            ),
            Self::CannotJournal { folder, error } => {
                write!(f, "cannot write a journal in {}: {error}", folder.display())
            }
            Self::CannotRecord(error) => write!(
                f,
                "cannot record: {}; results wait in its journal until this is fixed",
                file_and_cause(error)
            ),
            Self::ResultLost(error) => write!(
                f,
                "this run is not recorded, and its result is lost: {}",
                file_and_cause(error)
            ),
            Self::CannotRead(error) => f.write_str(&messages(error.as_ref()).join(": ")),
            Self::DamagedLog { log, kept_as } => write!(
                f,
                "{} was damaged, and the runs after the damage are lost; it is kept as {}",
                log.display(),
                kept_as.display()
            ),
            Self::DamagedJournal { kept_as } => write!(
                f,
                "a journal is damaged, and a result may be lost; it is kept as {}",
                kept_as.display()
            ),
            Self::DatabaseRemoved { path } => {
                write!(
                    f,
                    "{} or its log was removed during the run",
                    path.display()
                )
            }
        }
    }
}

/// Lists the message of an error, and then those of its causes.
fn messages(error: &(dyn std::error::Error + 'static)) -> Vec<String> {
    successors(Some(error), |error| error.source())
        .map(ToString::to_string)
        .collect()
}

fn file_and_cause(error: &Error) -> String {
    let mut messages = messages(error);
    messages.truncate(2);
    messages.join(": ")
}

/// Each kind is told once, and none hides another.
#[derive(PartialEq, Eq, Hash)]
enum Trouble {
    Locking,
    Journalling,
    Recording,
    Loss,
    Reading,
    Damage,
    Removal,
}

impl Trouble {
    fn of(warning: &Warning) -> Self {
        match warning {
            Warning::CannotLock { .. } => Self::Locking,
            Warning::CannotJournal { .. } => Self::Journalling,
            Warning::CannotRecord(_) => Self::Recording,
            Warning::ResultLost(_) => Self::Loss,
            Warning::CannotRead(_) => Self::Reading,
            Warning::DamagedLog { .. } | Warning::DamagedJournal { .. } => Self::Damage,
            Warning::DatabaseRemoved { .. } => Self::Removal,
        }
    }
}

pub struct Warnings {
    told: Mutex<HashSet<Trouble>>,
    on_warning: OnWarning,
}

impl Warnings {
    pub fn new(on_warning: OnWarning) -> Self {
        Self {
            told: Mutex::default(),
            on_warning,
        }
    }

    pub fn tell(&self, warning: &Warning) {
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = told.insert(Trouble::of(warning));
        drop(told);
        if is_new {
            (self.on_warning)(warning);
        }
    }
}
