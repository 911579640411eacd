//! Requests to a language-model provider: the `llm` probe, and the real work of `call`.

pub mod call;
mod endpoint;
mod exchange;
mod failure;
pub mod probe;
mod prompt;
mod reply;
mod sse;
mod truncation;

pub use endpoint::Endpoint;
