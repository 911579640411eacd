//! These values have a grammar of their own.

mod durations;
mod listen_address;
mod lists;
mod numbers;

pub use self::durations::{DurationError, Limit, Retention, Span, parse_duration, parse_limit};
pub use self::listen_address::{ListenAddress, ListenAddressError};
pub use self::lists::{CommandLine, Several};
pub use self::numbers::{Count, Id};
