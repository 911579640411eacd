//! A call is one client's request for a model's answer, from its plan to its record.
//!
//! After `choosing` its legs, the engine's attempt loop says which `leg` to try. The `executor` has each admitted by
//! the `cache` of breakers, and makes the `attempt`. Its `holding` runs under a `clock`, and what is `received` may be
//! the reply to the `client`.

mod attempt;
mod cache;
mod choosing;
mod client;
mod clock;
mod context;
mod executor;
mod holding;
mod leg;
mod planning;
mod received;
mod request;
mod result;
mod streaming;

pub use self::cache::ProviderCache;
pub use self::planning::{Facilities, answer};
pub use self::request::CallRequest;
