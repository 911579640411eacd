//! These tests use real files. Two stores on one folder stand for two processes, except where only
//! a real process will do.

mod fixture;
mod in_flight;
mod journals;
mod processes;
mod recorder;
mod spending;
mod troubles;
