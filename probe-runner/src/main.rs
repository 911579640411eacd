//! Data flows one way: configuration → plan → supervised attempts → observation → verdict → record → store and output.

mod breakers;
mod cli;
mod config;
mod gates;
mod notify;
mod output;
mod overview;
mod plan;
mod planner;
mod supervisor;

use std::process::ExitCode;

fn main() -> ExitCode {
    warden::sys::reset_signals();
    let role = std::env::args_os().nth(1).unwrap_or_default();
    let helper = if role == probes::built_in::ROLE {
        probes::built_in::main()
    } else if let Some(result) = warden::run_helper(&role) {
        result
    } else {
        return cli::main().into();
    };
    helper.map_or_else(
        |error| {
            output::say(error);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
