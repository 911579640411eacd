//! What each kind of probe observes. Nothing here knows of the store, retries, breakers or output formats.

pub mod docker;
pub mod heartbeat;
pub mod hermes_cron;
pub mod http;
pub mod llm;
pub mod net;
pub mod observe;
pub mod wechat;

pub use observe::Reporter;
