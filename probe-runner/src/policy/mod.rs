//! Decisions, as pure functions of what was seen and a time.

pub mod advice;
pub mod retry;
pub mod verdict;
