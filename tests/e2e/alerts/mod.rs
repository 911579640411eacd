//! A failure reaches a person once, promptly and with its cause, and silence means health.

mod control;
mod delivery;
mod grouping;
mod identity;
mod migration;
mod monitors;
mod promptness;
mod resident_guard;
mod rig;
mod services;
mod time;
