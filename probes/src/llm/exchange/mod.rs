//! An exchange is one request to a provider and the reading of its reply, reported as it goes.

mod adapt;
mod progress;
mod receive;
mod redirect;
mod send;

pub use self::receive::{Arrival, Arriving, Rejection, receive};
pub use self::redirect::Redirects;
pub use self::send::{Answer, GUARD_ID_HEADER, exchange};
