//! This is the program. It alone knows the command line, the terminal, the output formats and the exit codes.
//!
//! It may not decide anything about a run: each command hands its arguments to a workflow of the `engine` crate, and
//! shows what comes back. The same binary also plays the helper roles, which its first argument names.

mod cli;
mod output;

use std::ffi::OsStr;
use std::io;
use std::process::ExitCode;

use probes::built_in;

fn main() -> ExitCode {
    warden::sys::reset_signals();
    let first_argument = std::env::args_os().nth(1).unwrap_or_default();
    match run_helper(&first_argument) {
        None => cli::main().into(),
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(error)) => {
            output::say(error);
            ExitCode::FAILURE
        }
    }
}

/// Gives `None` if the argument names no helper's role.
fn run_helper(role: &OsStr) -> Option<io::Result<()>> {
    if role == built_in::ROLE {
        return Some(built_in::main());
    }
    warden::run_helper(role)
}
