//! A flaw is a setting that does not do what it seems to.

use serde::Serialize;

#[derive(Serialize)]
pub struct Flaw {
    /// This is its place in `config.yaml`, such as `providers.ark.timeout_seconds`, or its name in `.env`.
    pub setting: String,
    pub problem: String,
    pub fix: String,
}
