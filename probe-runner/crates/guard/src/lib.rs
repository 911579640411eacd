//! This crate is the guard: an HTTP server on loopback that puts the attempt loop in front of other programs' calls
//! to a language model. It is a stall filter with a fallback and a recorder, and no router.
//!
//! Each part uses only those before it:
//!
//! 1. `wire` reads a client's request and writes its reply, and `assemble` makes a whole answer from a stream.
//!    `budget` limits the memory of all calls together.
//! 2. `routes` holds the providers that the configuration and the Hermes home name.
//! 3. `call` is the engine's executor for one call. It streams from the provider, and holds the reply until it is whole.
//! 4. `server` accepts connections, keeps them within limits, and has each call stored and told.
//! 5. [`resident`], [`for_job`] and [`demo`] are the three ways to run it.
//!
//! It may not know of the command line, the terminal or an output format. It parses no stream and classifies no error
//! by itself, and puts no prompt, answer or key in a record.

mod assemble;
mod budget;
mod call;
pub mod demo;
mod error;
pub mod for_job;
pub mod resident;
mod routes;
mod server;
mod wire;

pub use self::error::Error;
pub use self::routes::longest_call;
