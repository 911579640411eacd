//! This crate is the vocabulary of probe-runner, and its decisions: what a run saw, what that means, and what follows.
//!
//! Everything here is a pure function of its arguments. It may not know of files, sockets, processes or the clock, so
//! the time is always passed in. It knows no other crate of ours.

pub mod address;
pub mod checklist;
pub mod classify;
pub mod details;
pub mod excerpt;
pub mod expect;
pub mod finding;
pub mod kind;
pub mod limits;
pub mod metrics;
pub mod name;
pub mod observation;
pub mod phase;
pub mod policy;
pub mod provider;
pub mod reason;
pub mod recipe;
pub mod record;
pub mod redact;
pub mod secret;
pub mod sleep_log;
pub mod tail;
pub mod telling_line;
pub mod text;
pub mod time;
pub mod values;
pub mod variables;
pub mod watch;
