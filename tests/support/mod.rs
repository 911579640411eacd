//! This module runs the real binary in a home of its own, with cron's bare environment, under an
//! independent clock. Start at [`Sandbox`].
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod c_programs;
mod cases;
mod cron;
mod finished;
mod guard;
mod hermes_home;
mod http_client;
mod json;
mod records;
mod repository;
mod running;
mod sandbox;
mod servers;
mod survivors;
mod waiting;

pub use self::guard::{Guard, LoneGuard};
pub use c_programs::ACTOR;
pub use cases::name_case;
pub use cron::cron_command;
pub use finished::{CLEANUP_SLACK, Finished, PROMISED_SLACK};
pub use hermes_home::write_hermes_home;
pub use http_client::{Answer, Connection};
pub use json::{assert_mentions, column, items, number, parse_lines, text};
pub use records::{minutes_ago, past_run};
pub use repository::{BINARY, ROOT, read_from_repository, repository_path};
pub use running::Running;
pub use sandbox::{Sandbox, is_root};
pub use servers::{CLOSED_URL, Switch, llm_probe, origin, provider_chain, serve, serve_by_model};
pub use waiting::{wait_for, wait_until};
