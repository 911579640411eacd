//! This module finds the configuration, reads it, and says exactly where it is wrong.
//!
//! The file is read table by table, so that a mistake disables only the table that it is in. Each step uses only
//! those before it:
//!
//! 1. `cause`, `mistake` and `source_file` say what is wrong and where.
//! 2. `section`, `header` and `syntax` keep a syntax error to its table.
//! 3. `table` and `outline` divide the file into tables.
//! 4. `probe`, `provider`, `job`, `channel`, `guard` and `top_level` each read one sort of table.
//! 5. `configuration` and `watching` answer questions about the result, which `reader` and `loading` put together.

mod cause;
mod channel;
mod configuration;
mod guard;
mod header;
mod job;
mod loading;
mod mistake;
mod one_offs;
mod outline;
mod probe;
mod provider;
mod reader;
mod section;
mod source_file;
mod syntax;
mod table;
mod top_level;
mod watching;

pub use self::channel::NotifySettings;
pub use self::configuration::{Config, NoSuchProbe, job_rules};
pub use self::guard::GuardSettings;
pub use self::job::{BadVariable, JobBreaker, JobSettings};
pub use self::loading::ConfigFile;
pub use self::one_offs::OneOffs;
pub use self::probe::{Disabled, Probe, ProbeSettings};
pub use self::top_level::TopLevel;
