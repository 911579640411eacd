//! A secret has a type of its own, so that no message or log can show one by accident.

use std::fmt;

use serde::{Deserialize, Serialize};

/// It is serialised in the clear, since that is how a built-in probe is handed its key on a private socket.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debugging_does_not_show_it() {
        assert_eq!(
            format!("{:?}", Some(Secret::new("sk-1234"))),
            "Some(Secret(..))"
        );
    }
}
