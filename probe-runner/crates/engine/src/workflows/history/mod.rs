//! `history` and `show` read stored records, and `history --import` restores them.

mod backup;
mod import;
mod reading;

pub use store::Filter;

pub use self::import::{ImportError, Imported, Source, import};
pub use self::reading::{FindError, History};
