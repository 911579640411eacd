//! A call is one unit of real work: it sends a checkpointed request and writes the reply.

mod provenance;
mod request;
mod thinking;
mod translate;
mod unit;

pub use self::provenance::{Author, Provenance};
pub use self::request::{LARGEST_INPUT, UnitRequest, read_checkpoint};
pub use self::unit::{Spec, run};
