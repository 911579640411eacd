//! Stored records are listed, summarised, or found by their id or name.

use std::rc::Rc;

use jiff::tz::TimeZone;
use model::policy::summary::{Summary, Tally};
use model::record::Record;
use store::{Database, Filter, Store};
use warden::clock;

use crate::context::Context;

#[derive(Debug, thiserror::Error)]
pub enum FindError {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("several records have ids that start with `{0}`; give more of it")]
    Ambiguous(String),
    #[error("no record has the id or name `{0}`; see `probe-runner history`")]
    NotFound(String),
}

pub struct History {
    database: Rc<Database>,
    /// Dropping it empties the database's log, which must wait until the reading is done.
    _store: Store,
}

impl History {
    pub fn open(context: &Context) -> Result<Self, store::Error> {
        let store = context.store(&context.load_what_is_right());
        Ok(Self {
            database: store.read()?,
            _store: store,
        })
    }

    pub fn summary(&self, filter: &Filter) -> Result<Summary, store::Error> {
        let mut tally = Tally::default();
        self.database.each_brief(filter, |run| tally.add(&run))?;
        Ok(tally.summarise(&TimeZone::system()))
    }

    /// Visits each record as it is stored, newest first, until `visit` gives false.
    pub fn each_json<E: From<store::Error>>(
        &self,
        filter: &Filter,
        visit: impl FnMut(&str) -> Result<bool, E>,
    ) -> Result<(), E> {
        self.database.each_json(filter, visit)
    }

    /// Visits each record, newest first, and holds only one at a time.
    pub fn each_record(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Record),
    ) -> Result<(), store::Error> {
        self.each_json(filter, |json| {
            visit(Record::from_stored(json)?);
            Ok(true)
        })
    }

    /// A whole id comes first, then a name for its last result, then the start of an id.
    pub fn find(&self, wanted: &str) -> Result<Record, FindError> {
        let mut by_id = self.database.with_id(wanted)?;
        let is_whole_id = by_id.iter().any(|record| record.id == wanted);
        if !is_whole_id && let Some(latest) = self.database.latest(wanted, clock::now())? {
            return Ok(latest);
        }
        if by_id.len() > 1 {
            return Err(FindError::Ambiguous(wanted.to_owned()));
        }
        by_id
            .pop()
            .ok_or_else(|| FindError::NotFound(wanted.to_owned()))
    }
}
