//! A reply is stored with the name of who wrote it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// This is who is asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub provider: String,
    pub host: String,
    pub model: String,
}

impl fmt::Display for Author {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.provider, self.model)?;
        if self.host != self.provider {
            write!(formatter, " at {}", self.host)?;
        }
        Ok(())
    }
}

/// This says where a reply came from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Provenance {
    #[serde(flatten)]
    pub author: Author,
    /// The answer stopped at its output cap.
    pub capped: bool,
}
