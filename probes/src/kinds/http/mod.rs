//! The `http` kind asks an address.

pub mod fetch;
