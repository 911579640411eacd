//! The server takes each request from its socket to a call, or refuses it quickly.

mod accepting;
mod backlog;
mod connection;
mod inquiry;
mod intake;
mod pass_through;
mod request_reading;
mod state;

pub use self::accepting::{Listener, serve};
pub use self::state::Server;
