//! What each kind of probe observes. Nothing here knows of the store, retries, breakers or output formats.

pub mod docker;
pub mod kinds;
pub mod llm;
pub mod net;
pub mod reporter;
