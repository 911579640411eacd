//! Probes and jobs run inside containers on the real Docker engine.

mod client;
mod endings;
mod engine;
mod exec;
