//! `config.yaml` is read as Hermes reads it.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::path::Path;

use model::variables::Variables;
use serde_json::Value;
use warden::files;

use crate::error::{Error, ReadError};

pub const FILE: &str = "config.yaml";

/// Gives the settings as they are written. A missing file sets nothing.
pub fn read(folder: &Path) -> Result<Value, Error> {
    let path = folder.join(FILE);
    let text = match files::read_regular_text(&path, 4 * files::MIB) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Value::Null),
        Err(error) => return Err(Error::unreadable(&path, error)),
    };
    parse(&text).map_err(|cause| Error::unreadable(&path, cause))
}

pub fn parse(text: &str) -> Result<Value, ReadError> {
    // An error quotes no snippet, since the line may hold a key. The last duplicate wins, as it
    // does for Hermes.
    let options = serde_saphyr::options! {
        with_snippet: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins
    };
    let value: Value =
        serde_saphyr::from_str_with_options(text.trim_start_matches('\u{feff}'), options)
            .map_err(Box::new)?;
    match value {
        Value::Object(_) | Value::Null => Ok(value),
        _ => Err(ReadError::NotAMap),
    }
}

/// Visits each string, with its JSON pointer below `place`.
pub fn each_string(value: &mut Value, place: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(place, text),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                each_string(item, &format!("{place}/{index}"), visit);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                each_string(field, &place_in(place, name), visit);
            }
        }
        _ => {}
    }
}

pub fn place_in(place: &str, name: &str) -> String {
    format!("{place}/{}", name.replace('~', "~0").replace('/', "~1"))
}

/// An unset variable stays as it was written. Later versions also take `${env:NAME}`.
pub fn expand(text: &str, variables: &Variables) -> String {
    let value_of = |name: &str| {
        variables
            .get(name.strip_prefix("env:").unwrap_or(name))
            .unwrap_or_else(|| format!("${{{name}}}"))
    };
    let Ok(expanded) =
        Variables::expand::<Infallible>(text, |reference| Ok(value_of(reference.name)));
    expanded
}
