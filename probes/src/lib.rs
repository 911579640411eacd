//! What each kind of probe observes. Nothing here knows of the store, retries, breakers or output formats.

pub mod classify;
pub mod docker;
pub mod expect;
pub mod family;
pub mod files;
pub mod heartbeat;
pub mod http;
pub mod id;
pub mod llm;
pub mod naps;
pub mod net;
pub mod observe;
mod reason;
pub mod redact;
pub mod sys;
pub mod wechat;
pub mod words;

pub use observe::{Finding, Reporter};
pub use reason::{Class, Reason, Status};

/// Property tests give the same cases on every run. `PROPTEST_CASES` turns them into a longer fuzzing run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
