//! These tests run against real programs. `scripts/test-real` installs those, and runs the tests
//! with no network but loopback.

#[path = "../support/mod.rs"]
mod support;

mod container;
mod docker;
mod examples;
mod guard;
mod hermes;
mod install;
mod llama;
mod llama_server;
mod machine;
mod monitoring;
mod offline;
mod services;
mod wechat;
