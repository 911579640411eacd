//! Files are read within a limit and replaced atomically. A pipe in a file's place never blocks us for long.

mod read;
mod timed;
mod write;

pub use read::{
    MIB, decoding, identity_at, read_bytes, read_regular_text, read_text, read_text_within,
    require_regular,
};
pub use timed::LONGEST_WAIT;
pub use write::{write_atomically, write_output};

pub use crate::sys::{Identity, identity};
