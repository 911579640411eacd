//! These modules run a task under limits, and leave nothing of it behind. Each uses only those above it here.
//!
//! | Module | Job |
//! |---|---|
//! | `outcome` | It says what became of a task |
//! | `container` | It marks a `docker exec`, so that its processes can be found again |
//! | `tree` | It finds every process that a task started |
//! | `protocol` | It holds what a supervisor and a warden say to each other |
//! | `watch` | It decides who gets which signal, and when |
//! | `warden_process` | It starts tasks, and runs their watches against the real system |
//! | `relay` | It passes a job's output on to the caller |
//! | `supervisor` | It keeps the wardens, and gives callers one call for a probe and one for a job |
//! | `helper` | It is the entry point of a warden or other helper that was made by exec |

pub mod container;
pub mod helper;
pub mod outcome;
pub mod protocol;
mod relay;
pub mod supervisor;
mod tree;
mod warden_process;
mod watch;
