//! `call` makes real provider calls, and keeps their answers.

mod answers;
mod checkpoints;
mod failures;
mod units;
