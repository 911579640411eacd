//! These tables say what a body comes to on each wire.

mod chat;
mod framing;
mod messages;
mod outcome;
mod pieces;
mod responses;
