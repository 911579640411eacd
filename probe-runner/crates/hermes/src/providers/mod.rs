//! A provider's address, wire and key are found as Hermes would find them.

pub mod keys;
mod models;
pub mod names;
pub mod resolution;
pub mod routes;
