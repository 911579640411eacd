//! The attempt loop is tested over a scripted executor, on a clock that skips every wait.

mod call_policy;
mod control;
mod permits;
mod rig;
mod script;
mod size_search;
