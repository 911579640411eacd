//! A mistake is a cause at a place in the file.

use std::ops::Range;

use super::cause::Cause;

/// A place is a range of bytes in the file's text.
pub type Place = Range<usize>;

/// This is the place of what has none of its own, such as the top level or a built-in probe.
pub const START_OF_FILE: Place = 0..0;

#[derive(Clone)]
pub struct Mistake {
    /// This is the offset in the text, if the library gave one.
    pub start: Option<usize>,
    pub cause: Cause,
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self {
            start: error.span().map(|place| place.start),
            cause: Cause::from_library_message(error.message()),
        }
    }
}

impl Mistake {
    /// The message must quote no value.
    pub fn at(place: &Place, message: impl Into<String>) -> Self {
        Self {
            start: Some(place.start),
            cause: Cause::Other(message.into()),
        }
    }

    /// An unknown key may be a slip for one of these, which its table also takes.
    pub fn also_expecting(mut self, keys: &[&str]) -> Self {
        if let Cause::UnknownKey { known, .. } = &mut self.cause {
            known.extend(keys.iter().copied().map(str::to_owned));
        }
        self
    }
}
