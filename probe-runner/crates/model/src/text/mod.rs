//! These modules make and read text for people.

pub mod cut;
pub mod errors;
pub mod escape;
pub mod human;
pub mod parse;
pub mod suggest;
