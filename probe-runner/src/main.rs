//! Data flows one way: configuration → plan → supervised attempts → observation → verdict → record → store and output.

mod breakers;
mod cli;
mod config;
mod gates;
mod notify;
mod output;
mod overview;
mod plan;
mod supervisor;

use std::process::ExitCode;

use warden::discard::DISCARD_ARGUMENT;
use warden::wardens::WARDEN_ARGUMENT;

use crate::supervisor::builtin::BUILT_IN_ARGUMENT;

fn main() -> ExitCode {
    warden::sys::reset_signals();
    let helper = match std::env::args_os().nth(1) {
        Some(role) if role == WARDEN_ARGUMENT => warden::serve::main(),
        Some(role) if role == BUILT_IN_ARGUMENT => supervisor::builtin::main(),
        Some(role) if role == DISCARD_ARGUMENT => warden::discard::main(),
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
