//! This sends HTTP requests through a pool. A probe makes a new pool for each, so that it tests a new connection.
//! Each phase is reported as it begins, and each failure is put down to its phase.

mod body;
pub(crate) mod charset;
mod client;
mod connect;
mod connection;
mod destination;
mod early_close;
mod pool;
mod prepared;
pub mod proxy;
mod request;
mod route;
mod tcp;
mod tls;
mod trust;
mod tunnel;

pub use self::body::Body;
pub(crate) use self::client::location;
pub use self::destination::Destination;
pub use self::pool::Pool;
pub use self::request::validate;
pub use self::route::Network;
