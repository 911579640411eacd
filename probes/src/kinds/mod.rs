//! Each kind of probe has a file or a folder here.

pub mod heartbeat;
pub mod hermes_cron;
pub mod http;
pub mod llm;
pub mod wechat_ban;
