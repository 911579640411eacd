//! A call is one client's request for a model's answer, from its plan to its record.
//!
//! The engine's attempt loop chooses which `leg` to try. The `executor` has each admitted by the `board` of breakers,
//! and makes the `attempt`, whose `arrival` runs under a `clock` and ends with a reply to the `client`.

mod arrival;
mod attempt;
mod board;
mod client;
mod clock;
mod ending;
mod executor;
mod leg;
mod planning;
mod request;
mod streaming;

pub use self::board::Board;
pub use self::planning::{Surroundings, answer};
pub use self::request::CallRequest;
