//! A client that did not ask for a stream gets the reply that the provider would have sent it.
//!
//! The values come from the one stream parser. Fields that we do not know are kept, and no ending is ever made up.

mod assembler;
mod chat;
mod merge;
mod messages;
mod responses;
#[cfg(test)]
mod tests;

pub use self::assembler::Assembler;
