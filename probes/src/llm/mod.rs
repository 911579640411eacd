//! Requests to a language-model provider: the `llm` probe, and the real work of `call`.

pub mod call;
mod endpoint;
pub(crate) mod exchange;
mod failure;
pub(crate) mod reply;
mod sse;
pub(crate) mod truncation;

pub use endpoint::Endpoint;
