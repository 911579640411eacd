//! The units are sent side by side, under a lock on their folder.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};
use model::record::Record;
use probes::llm::call::Author;
use probes::resolve::Overrides;
use warden::environment::absolute;

use super::account::Account;
use super::error::Error;
use super::listing;
use super::providers::Providers;
use super::unit::{Unit, UnitPlan};
use crate::context::Context;
use crate::session::{History, Session, Setup, supervise};

pub struct Request {
    pub inputs: Vec<PathBuf>,
    pub out: PathBuf,
    /// A finished unit is sent again if another provider or model answered it.
    pub redoes_other_authors: bool,
    pub slots: usize,
    pub overrides: Overrides,
}

/// `on_result` is called on the event loop, so it must not block.
pub fn call(
    context: &Context,
    request: &Request,
    on_result: impl FnMut(&Record),
) -> Result<Account, Error> {
    let config = context.load_config()?;
    let mut planner = context.planner(&config, request.overrides.clone())?;
    let providers = Providers::resolve(&mut planner.resolver).map_err(Error::NoProvider)?;
    let required_author = if request.redoes_other_authors {
        Some(providers.first_author().map_err(Error::NoProvider)?)
    } else {
        None
    };
    let out = absolute(&request.out);
    let listed = listing::list(&request.inputs, &out)?;
    let units: Vec<_> = listed.into_iter().map(Unit::new).collect();
    fs::create_dir_all(&out).map_err(|source| Error::CannotCreate {
        path: out.clone(),
        source,
    })?;

    let setup = Setup::with_slots(request.slots.min(units.len()), History::Recorded);
    supervise(context, &mut planner, setup, async |session| {
        // It is taken after the wardens are forked, so that it ends with this process.
        let _lock = lock(&out)?;
        send(session, &units, &providers, required_author, on_result).await;
        Ok::<_, Error>(())
    })??;
    Ok(Account {
        units: units.into_iter().map(Unit::into_account).collect(),
        asked: providers.first_author().ok(),
    })
}

/// On a file system that has no locks, the work goes ahead without one.
fn lock(out: &Path) -> Result<File, Error> {
    let folder = File::open(out).map_err(|source| Error::Unreadable {
        path: out.to_owned(),
        source,
    })?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::FolderInUse(out.to_owned())),
        Ok(()) | Err(TryLockError::Error(_)) => Ok(folder),
    }
}

async fn send(
    session: &Session<'_>,
    units: &[Unit],
    providers: &Providers,
    required_author: Option<Author>,
    mut on_result: impl FnMut(&Record),
) {
    let plans =
        stream::iter(units).filter_map(|unit| unit.plan(providers, required_author.clone()));
    let finish = |plan: UnitPlan, record: Record| {
        on_result(&record);
        plan.unit.finish(record);
    };
    session.run_each(plans, finish).await;
}
