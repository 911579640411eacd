//! The guard has its own policy for the attempt loop, since a client is waiting that has retries of its own.

mod call;
mod failure_text;
mod next;
#[cfg(test)]
mod tests;

pub use self::call::{GuardCall, probe_name};
pub use self::failure_text::{failure_text, reason_in};
pub use self::next::next;
