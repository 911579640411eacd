//! Data flows one way: configuration → plan → supervised attempts → observation → verdict → record → store and output.

mod breakers;
mod cli;
mod clock;
mod config;
mod gates;
mod hermes;
mod notify;
mod output;
mod overview;
mod plan;
mod policy;
mod record;
mod store;
mod supervisor;

use std::process::ExitCode;

use supervisor::WARDEN_ARGUMENT;
use supervisor::builtin::BUILT_IN_ARGUMENT;
use supervisor::discard::DISCARD_ARGUMENT;

fn main() -> ExitCode {
    probes::sys::reset_signals();
    let helper = match std::env::args_os().nth(1) {
        Some(role) if role == WARDEN_ARGUMENT => supervisor::warden_main(),
        Some(role) if role == BUILT_IN_ARGUMENT => supervisor::builtin::main(),
        Some(role) if role == DISCARD_ARGUMENT => supervisor::discard::main(),
        _ => return cli::main().into(),
    };
    helper.map_or_else(
        |error| {
            output::say(error);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Property tests give the same cases on every run. `PROPTEST_CASES` turns them into a longer fuzzing run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
