//! This crate simulates an LLM provider on loopback, for the demo, the tests and the benchmark. It
//! is no model: it counts the prompt and repeats its code words. It uses no other crate of the
//! workspace, so that it cannot share a mistake with the client that it tests.

mod faults;
mod models;
mod reply;
mod request;
mod server;
mod tls;
pub mod wire;

pub use faults::FAULTS;
pub use models::{MODELS, by_model};
pub use reply::Reply;
pub use request::Request;
pub use server::Simulator;
