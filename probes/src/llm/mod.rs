//! The `llm` probe, the real work of `call` and the guard all talk to a language-model provider from here.
//!
//! `sse`, `reply` and `provider_error` only read bytes and values that they are handed. `exchange` does the I/O and
//! the reporting.

pub mod call;
mod endpoint;
pub mod exchange;
mod provider_error;
pub mod reply;
pub mod sse;
mod stated_wait;
pub(crate) mod truncation;

pub use self::endpoint::{Endpoint, key_headers};
pub use self::provider_error::ReplyError;
