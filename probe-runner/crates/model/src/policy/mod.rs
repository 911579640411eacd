//! Each decision is a pure function of what was seen and a time.

pub mod alerts;
pub mod breaker;
pub mod retention;
pub mod schedule;
pub mod summary;
pub mod waves;

#[cfg(test)]
mod simulation;
