//! A resident guard serves until it is stopped. TERM lets the calls in flight finish, and HUP rereads everything.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;

use engine::context::Context;
use engine::session::{History, Setup, Signals, StartError, supervise};
use model::text::errors::with_causes;
use model::values::ListenAddress;
use probes::resolve::Overrides;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::Error;
use crate::routes::{LoadError, Routes, Served, Shortcoming};
use crate::server::{self, Listener, Server};

/// The guard says these things of itself.
pub enum Note<'a> {
    Listening {
        base_url: &'a str,
        providers: Vec<&'a str>,
    },
    Shortcoming(&'a str),
    Reloaded {
        providers: Vec<&'a str>,
    },
    /// The earlier configuration stays, for this reason.
    NotReloaded(&'a str),
    /// Another signal would end the calls in flight.
    Draining,
}

/// `listen` replaces the address in the configuration. `on_note` is called on the event loop.
pub fn serve(
    context: &Context,
    listen: Option<ListenAddress>,
    on_note: impl Fn(Note),
) -> Result<(), Error> {
    let config = context.read_config();
    let listener = Listener::bind(listen.unwrap_or(config.guard.address()))?;
    let routes = Routes::load(context, &config, Served::Everything, listener.address)?;
    let reloader = Reloader {
        context,
        own_address: listener.address,
        had_file: config.exists,
    };
    let mut planner = context
        .planner(&config, Overrides::default())
        .map_err(LoadError::from)?;
    // The retention is read afresh each time, since the file may change while we run.
    let setup = Setup {
        signals: Signals::LeftToCaller,
        ..Setup::with_slots(1, History::RecordedWithoutConfig)
    };
    supervise(context, &mut planner, setup, async |session| {
        // This dismisses the warden, which holds a copy of the listening socket and is not needed until an alert.
        session.commit().await;
        let mut signals = ControlSignals::listen().map_err(StartError::Signals)?;
        on_note(Note::Listening {
            base_url: &listener.base_url(),
            providers: routes.names().collect(),
        });
        tell_shortcomings(&routes, &on_note);
        let server = Server::new(session, routes, None);
        tokio::select! {
            ended = server::serve(&server, listener) => ended,
            never = stop_when_told(&server, &mut signals.terminate, &mut signals.interrupt, &on_note) => match never {},
            never = reloader.reload_when_told(&server, &mut signals.hang_up, &on_note) => match never {},
        }
    })?
}

fn tell_shortcomings(routes: &Routes, on_note: impl Fn(Note)) {
    for shortcoming in &routes.shortcomings {
        on_note(Note::Shortcoming(&shortcoming.to_string()));
    }
}

struct ControlSignals {
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
}

impl ControlSignals {
    fn listen() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hang_up: signal(SignalKind::hangup())?,
        })
    }
}

async fn stop_when_told(
    server: &Server<'_>,
    terminate: &mut Signal,
    interrupt: &mut Signal,
    on_note: impl Fn(Note),
) -> Infallible {
    loop {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        if server.is_draining() {
            server.abort();
        } else {
            server.drain();
            on_note(Note::Draining);
        }
    }
}

struct Reloader<'a> {
    context: &'a Context,
    own_address: SocketAddr,
    had_file: bool,
}

#[derive(Debug, thiserror::Error)]
enum ReloadError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("the file is gone")]
    FileGone,
    #[error("{0}")]
    Regression(Shortcoming),
}

impl Reloader<'_> {
    async fn reload_when_told(
        &self,
        server: &Server<'_>,
        hang_up: &mut Signal,
        on_note: impl Fn(Note),
    ) -> Infallible {
        loop {
            tokio::select! {
                _ = hang_up.recv() => {}
                () = server.reload_wanted.notified() => {}
            }
            let result = match self.read_again(&server.routes()).await {
                Ok(routes) => {
                    let providers = routes.names().collect();
                    on_note(Note::Reloaded { providers });
                    tell_shortcomings(&routes, &on_note);
                    server.replace_routes(routes);
                    Ok(())
                }
                Err(error) => {
                    let why = with_causes(&error);
                    on_note(Note::NotReloaded(&why));
                    Err(why)
                }
            };
            server.reloaded.send_modify(|last| *last = result);
        }
    }

    /// Nothing that works now may break, as it would for a file or a key that is only half written.
    async fn read_again(&self, present: &Routes) -> Result<Routes, ReloadError> {
        let context = self.context.clone();
        let Self {
            own_address,
            had_file,
            ..
        } = *self;
        let loading = tokio::task::spawn_blocking(move || {
            let config = context.read_config();
            if had_file && !config.exists {
                return Err(ReloadError::FileGone);
            }
            Ok(Routes::load(
                &context,
                &config,
                Served::Everything,
                own_address,
            )?)
        });
        let routes = loading.await.expect("nothing cancels the loading")?;
        match routes.regression_from(present) {
            Some(shortcoming) => Err(ReloadError::Regression(shortcoming.clone())),
            None => Ok(routes),
        }
    }
}
