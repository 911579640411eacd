//! This crate starts copies of the program as helpers, and names each one's role in its first argument.

use std::ffi::OsStr;
use std::io;

use super::relay::drain;
use super::warden_process::{self, JOB_WARDEN_ROLE, WARDEN_ROLE};
use crate::sys::HelperProcess;

/// Plays the role that the program's first argument names, to its end. It returns `None` if that is no role of ours.
pub fn run_helper(first_argument: &OsStr) -> Option<io::Result<()>> {
    let role = first_argument.to_str()?;
    let main = match role {
        WARDEN_ROLE => warden_process::main,
        JOB_WARDEN_ROLE => warden_process::main_for_job,
        drain::ROLE => drain::main,
        _ => return None,
    };
    let helper = HelperProcess::started_as(role)?;
    Some(main(&helper))
}
