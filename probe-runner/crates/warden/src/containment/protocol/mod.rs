//! A supervisor and its warden talk in lines of JSON on a socket.

mod lines;
mod messages;
mod task;

pub use lines::{JsonLines, json_line};
pub use messages::{FromWarden, Intent, SignalOrder, TaskFacts, ToWarden};
pub use task::{
    DEFAULT_KILL_AFTER, LeftoverPolicy, REAP_LIMIT, Reach, SWEEP_LIMIT, Task, TaskStreams,
};
