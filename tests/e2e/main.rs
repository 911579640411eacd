//! These tests run the binary from end to end, with real processes and sockets.

#[path = "../support/mod.rs"]
mod support;

mod advice;

mod alerts;
mod bodies;
mod breakers;
mod call;
mod call_policy;
mod command;
mod configuration;
mod containment;
mod daemons;
mod formats;
mod guard;
mod heartbeat;
mod hermes;
mod history;
mod interface;
mod laptop;
mod llm;
mod manual;
mod mistakes;
mod network;
mod replies;
mod retention;
mod secrets;
mod set_up;
mod special_files;
mod store;
mod timeout;
mod wires;
