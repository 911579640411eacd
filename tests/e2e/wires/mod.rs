//! Whatever a provider really sends, on any of the three wires, gets the right reason.

mod canned;
mod errors;
mod exchanges;
mod streams;
