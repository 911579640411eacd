//! This crate holds the kinds of probe. Each kind has its settings, their validation, its run and its advice in one
//! file or folder under [`kinds`], and one line in the table there.
//!
//! Below the kinds lies what they share: [`resolve`] fills in variables, addresses and providers, and [`net`], [`llm`]
//! and [`docker`] talk to the other side. A probe only observes. It may not know of deadlines, retries, breakers, the
//! store or any output format.

pub mod built_in;
pub mod docker;
pub mod kind;
pub mod kinds;
pub mod llm;
pub mod net;
pub mod reporter;
pub mod resolve;
pub mod shared_settings;
pub mod task;
pub mod work;
