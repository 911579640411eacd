//! Variables come from the environment and from a `.env` file.

mod dotenv;
mod reference;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use self::dotenv::SyntaxError;
pub use self::reference::Reference;
use crate::redact::find;

/// It looks a variable up in the process's environment.
type Environment = fn(&str) -> Option<String>;

/// It has no `Debug`, since its values may be secrets.
#[derive(Clone)]
pub struct Variables {
    environment: Environment,
    pub file: Option<PathBuf>,
    /// This says why the file could not be read. Its proxy and its secrets are then unknown.
    pub failure: Option<String>,
    values: HashMap<String, String>,
    precedence: Precedence,
}

/// This says which wins when a variable is set in both.
#[derive(Clone, Copy, Default)]
pub enum Precedence {
    #[default]
    Environment,
    /// Hermes reads its own file this way.
    File,
}

impl Precedence {
    fn choose(self, in_environment: Option<String>, in_file: Option<String>) -> Option<String> {
        let in_environment = in_environment.filter(|value| !value.is_empty());
        match self {
            Self::Environment => in_environment.or(in_file),
            Self::File => in_file.or(in_environment),
        }
    }
}

impl Variables {
    pub fn of_environment(environment: Environment) -> Self {
        Self {
            environment,
            file: None,
            failure: None,
            values: HashMap::new(),
            precedence: Precedence::default(),
        }
    }

    pub fn with_file(
        self,
        path: &Path,
        text: &str,
        precedence: Precedence,
    ) -> Result<Self, SyntaxError> {
        let values = dotenv::parse(text, |name, in_file| {
            precedence.choose((self.environment)(name), in_file)
        })?;
        Ok(Self {
            file: Some(path.to_owned()),
            values,
            precedence,
            ..self
        })
    }

    pub fn unreadable(self, path: PathBuf, failure: String) -> Self {
        Self {
            failure: Some(failure),
            ..self.expecting(path)
        }
    }

    /// Names a file that does not exist yet, but is where a missing variable belongs.
    pub fn expecting(self, path: PathBuf) -> Self {
        Self {
            file: Some(path),
            ..self
        }
    }

    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<String> {
        let in_environment = (self.environment)(name);
        let in_file = self.in_file(name).map(str::to_owned);
        self.precedence.choose(in_environment, in_file)
    }

    pub fn in_file(&self, name: &str) -> Option<&str> {
        self.values
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// Gives the file's secrets, also where the environment has replaced them.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        self.values
            .iter()
            .flat_map(|(name, value)| find::in_value(name, value))
    }

    /// Replaces each reference with what `value_of` gives for it.
    pub fn expand<E>(
        text: &str,
        value_of: impl FnMut(Reference) -> Result<String, E>,
    ) -> Result<String, E> {
        reference::expand(text, value_of)
    }

    /// Lists the references in text that is not expanded. Of a shell's `${A:-${B}}` it gives the inner one.
    pub fn references(text: &str) -> impl Iterator<Item = Reference<'_>> {
        reference::innermost(text)
    }
}

#[cfg(test)]
mod tests;
