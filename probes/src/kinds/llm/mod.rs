//! The `llm` kind asks a provider.

pub mod probe;
mod prompt;
