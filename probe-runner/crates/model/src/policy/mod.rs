//! Each decision is a pure function of what was seen and a time.

pub mod advice;

pub mod breaker;
pub mod calendar;
pub mod guard;
pub mod healing;
pub mod incidents;
pub mod retention;
pub mod retry;
pub mod roster;
pub mod schedule;
pub mod summary;
pub mod tried;
pub mod verdict;
pub mod waves;

#[cfg(test)]
mod simulation;
