//! A guard still runs when a part of its configuration does not work.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Provider(String),
    KeyOf(String),
    Fallback {
        of: String,
        name: String,
    },
    /// This is the channel's label.
    Channel(String),
    HermesHome,
}

#[derive(Clone, Debug)]
pub struct Shortcoming {
    pub part: Part,
    pub cause: String,
}

impl Shortcoming {
    pub fn new(part: Part, cause: impl fmt::Display) -> Self {
        let cause = cause.to_string();
        Self { part, cause }
    }

    pub fn provider(&self) -> Option<&str> {
        match &self.part {
            Part::Provider(name) | Part::KeyOf(name) | Part::Fallback { of: name, .. } => {
                Some(name)
            }
            Part::Channel(_) | Part::HermesHome => None,
        }
    }
}

impl fmt::Display for Shortcoming {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let effect = match &self.part {
            Part::Provider(name) => format!("calls to {name} will fail"),
            Part::KeyOf(name) => {
                format!(
                    "calls to {name} get no fallback and raise no alert, since its key is not known"
                )
            }
            Part::Fallback { of, name } => format!("{of} cannot fall back to {name}"),
            Part::Channel(label) => format!("no alert will reach {label}"),
            Part::HermesHome => "Hermes's providers are left out".to_owned(),
        };
        write!(formatter, "{effect}: {}", self.cause)
    }
}
