//! Whole replies are cut into streams, and must come back as they were.

mod chat;
mod messages;
mod responses;
mod streams;
