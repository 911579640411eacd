//! `init`, `check`, `schedule` and `completions` take a person from nothing to scheduled probes.

mod first_steps;
mod schedule;
