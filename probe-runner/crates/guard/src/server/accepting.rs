//! Connections are accepted until the server is told to drain, and only as many are served as we have descriptors for.

use std::io;
use std::net::{self, SocketAddr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use model::values::ListenAddress;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket;
use tokio::net::{TcpListener, TcpStream};

use super::connection::{self, Room};
use super::state::Server;
use crate::error::Error;

const MOST_CONNECTIONS: u64 = 1000;
/// This many more are told that the guard is full. Any others wait in the kernel's queue.
const MOST_REFUSED: usize = 16;
/// A call has a socket to its client and one to its provider, and may leave a third in the pool.
const DESCRIPTORS_PER_CONNECTION: u64 = 3;
const DESCRIPTORS_SPARE: u64 = 64;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// It is bound before there is an event loop, since a job must be told the address before it starts.
pub struct Listener {
    socket: net::TcpListener,
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(address: ListenAddress) -> Result<Self, Error> {
        let address = address.socket();
        Self::try_bind(address).map_err(|source| Error::CannotListen { address, source })
    }

    pub fn base_url(&self) -> String {
        format!("http://{}", self.address)
    }

    fn try_bind(address: SocketAddr) -> io::Result<Self> {
        let socket = net::TcpListener::bind(address)?;
        socket::listen(&socket, socket::Backlog::MAXCONN)?;
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        Ok(Self { socket, address })
    }
}

/// Ends once the server has drained, and every call is stored and told.
pub async fn serve(server: &Server<'_>, listener: Listener) -> Result<(), Error> {
    let address = listener.address;
    let listener = TcpListener::from_std(listener.socket)
        .map_err(|source| Error::CannotListen { address, source })?;
    let serve_all = async {
        let routes = server.routes();
        let recorder = server.session.recorder();
        server
            .cache
            .load(recorder, routes.cooldowns(), routes.capped_fallbacks())
            .await;
        drop(routes);
        serve_connections(server, listener).await;
        server.backlog.close();
    };
    tokio::join!(
        serve_all,
        server.backlog.keep(server.session, || server.routes())
    );
    Ok(())
}

async fn serve_connections(server: &Server<'_>, listener: TcpListener) {
    let most = make_room_for_connections();
    let mut admitted = FuturesUnordered::new();
    let mut refused = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            () = server.draining.cancelled() => break,
            Some(()) = admitted.next() => {}
            Some(()) = refused.next() => {}
            socket = accept(&listener), if refused.len() < MOST_REFUSED => {
                if admitted.len() < most {
                    admitted.push(connection::serve(server, socket, Room::Enough));
                } else {
                    refused.push(connection::serve(server, socket, Room::Full(most)));
                }
            }
        }
    }
    // A new client is refused at once from here on, and a new guard may take the address.
    drop(listener);
    admitted.chain(refused).count().await;
}

/// An error here passes, as when the whole system is out of descriptors.
async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return socket,
            Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}

/// Raises the limit on open files, which is 256 on a Mac, and says how many connections then fit.
fn make_room_for_connections() -> usize {
    let wanted = MOST_CONNECTIONS * DESCRIPTORS_PER_CONNECTION + DESCRIPTORS_SPARE;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((wanted, wanted));
    let raised = soft.max(wanted.min(hard));
    let limit = setrlimit(Resource::RLIMIT_NOFILE, raised, hard).map_or(soft, |()| raised);
    let fitting = limit.saturating_sub(DESCRIPTORS_SPARE) / DESCRIPTORS_PER_CONNECTION;
    fitting.clamp(1, MOST_CONNECTIONS) as usize
}
