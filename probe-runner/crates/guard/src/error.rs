//! These errors keep the guard from starting.

use std::io;
use std::net::SocketAddr;

use engine::session::StartError;
use engine::workflows::timeout;

use crate::routes::LoadError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Routes(#[from] LoadError),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Job(#[from] timeout::Error),
    #[error("cannot listen on {address}")]
    CannotListen {
        address: SocketAddr,
        source: io::Error,
    },
    #[error("cannot make a token for the job")]
    NoRandomness(#[source] io::Error),
}
