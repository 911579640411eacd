//! A task may start processes in a container, where no signal of ours reaches. Killing `docker exec` ends nothing
//! there, so we mark the command first, and afterwards a second exec sweeps away all that carries the mark.

pub(crate) mod client;
pub(crate) mod marking;
pub mod sweep;
