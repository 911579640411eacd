//! All the connections of one guard share this. They run on one thread.

use std::cell::RefCell;
use std::rc::Rc;

use engine::session::Session;
use model::secret::Secret;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::backlog::Backlog;
use crate::budget::Budget;
use crate::call::ProviderCache;
use crate::routes::Routes;

pub struct Server<'a> {
    pub reload_wanted: Notify,
    /// The error says why the last reload was refused.
    pub reloaded: watch::Sender<Result<(), String>>,
    pub(super) session: &'a Session<'a>,
    pub(super) token: Option<Secret>,
    pub(super) cache: ProviderCache,
    pub(super) backlog: Backlog,
    pub(super) budget: Budget,
    pub(super) draining: CancellationToken,
    pub(super) aborting: CancellationToken,
    routes: RefCell<Rc<Routes>>,
}

impl<'a> Server<'a> {
    /// `token` stands for the key of each provider.
    pub fn new(session: &'a Session<'a>, routes: Routes, token: Option<Secret>) -> Self {
        Self {
            session,
            reload_wanted: Notify::new(),
            reloaded: watch::Sender::new(Ok(())),
            token,
            cache: ProviderCache::default(),
            backlog: Backlog::default(),
            budget: Budget::default(),
            draining: CancellationToken::new(),
            aborting: CancellationToken::new(),
            routes: RefCell::new(Rc::new(routes)),
        }
    }

    /// A call keeps the routes that it began with.
    pub fn routes(&self) -> Rc<Routes> {
        Rc::clone(&self.routes.borrow())
    }

    pub fn replace_routes(&self, routes: Routes) {
        self.routes.replace(Rc::new(routes));
    }

    /// Only a resident guard ever answers.
    pub(super) async fn reload(&self) -> Result<(), String> {
        let mut results = self.reloaded.subscribe();
        self.reload_wanted.notify_one();
        results.changed().await.expect("we hold the sender");
        results.borrow().clone()
    }

    /// Takes no more requests, and lets those in flight finish.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// Also ends the calls in flight, as if their clients had left.
    pub fn abort(&self) {
        self.drain();
        self.aborting.cancel();
    }
}
