//! These modules run a task under limits, and leave nothing of it behind.

pub mod helper;
pub mod outcome;
pub mod supervisor;
