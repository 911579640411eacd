//! This crate starts copies of the program as helpers, and names each one's role in its first argument.

use std::ffi::OsStr;
use std::io;

use super::supervisor::WARDEN_ARGUMENT;
use crate::discard::{self, DISCARD_ARGUMENT};
use crate::serve;

/// Plays the role that the program's first argument names, to its end. It returns `None` if that is no role of ours.
pub fn run_helper(first_argument: &OsStr) -> Option<io::Result<()>> {
    match first_argument.to_str()? {
        WARDEN_ARGUMENT => Some(serve::main()),
        DISCARD_ARGUMENT => Some(discard::main()),
        _ => None,
    }
}
