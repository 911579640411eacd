//! The `hermes` commands run on homes that are built here. `tests/real` has the real program.

mod check;
mod damage;
mod guard;
mod heal;
mod hidden_failures;
mod home;
mod init;
mod migrate;
mod owners;
mod preflight;
mod providers;
mod rerun;
mod skill;
mod triage;
