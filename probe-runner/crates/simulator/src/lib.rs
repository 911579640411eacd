//! A simulated LLM provider on loopback. It is no model: it counts the prompt and repeats its code words.

mod models;
mod server;
pub mod wire;

pub use models::{MODELS, by_model};
pub use server::{Reply, Request, Simulator};
