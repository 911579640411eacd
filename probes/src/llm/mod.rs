//! The `llm` probe and the real work of `call` send their requests to a language-model provider from here.
//!
//! `sse`, `reply` and `provider_error` only read bytes and values that they are handed. `exchange` does the I/O and
//! the reporting.

pub mod call;
mod endpoint;
pub(crate) mod exchange;
mod provider_error;
pub(crate) mod reply;
mod sse;
mod stated_wait;
pub(crate) mod truncation;

pub use self::endpoint::Endpoint;
