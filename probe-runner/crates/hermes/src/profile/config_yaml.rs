//! `config.yaml` is read as Hermes reads it.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::path::Path;

use model::variables::Variables;
use serde_json::Value;
use warden::files;

use crate::error::{Error, ReadError};

/// A missing file sets nothing.
pub fn read(folder: &Path, variables: &Variables) -> Result<Value, Error> {
    let path = folder.join("config.yaml");
    let text = match files::read_regular_text(&path, 4 * files::MIB) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Value::Null),
        Err(error) => return Err(Error::unreadable(&path, error)),
    };
    let mut settings = parse(&text).map_err(|cause| Error::unreadable(&path, cause))?;
    expand_all(&mut settings, variables);
    Ok(settings)
}

fn parse(text: &str) -> Result<Value, ReadError> {
    // An error quotes no snippet, since the line may hold a key. The last duplicate wins, as it
    // does for Hermes.
    let options = serde_saphyr::options! {
        with_snippet: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins
    };
    let value: Value = serde_saphyr::from_str_with_options(text, options).map_err(Box::new)?;
    match value {
        Value::Object(_) | Value::Null => Ok(value),
        _ => Err(ReadError::NotAMap),
    }
}

fn expand_all(value: &mut Value, variables: &Variables) {
    match value {
        Value::String(text) if text.contains("${") => *text = expand(text, variables),
        Value::Array(items) => {
            for item in items {
                expand_all(item, variables);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                expand_all(field, variables);
            }
        }
        _ => {}
    }
}

/// An unset variable stays as it was written. Later versions also take `${env:NAME}`.
fn expand(text: &str, variables: &Variables) -> String {
    let value_of = |name: &str| {
        variables
            .get(name.strip_prefix("env:").unwrap_or(name))
            .unwrap_or_else(|| format!("${{{name}}}"))
    };
    let Ok(expanded) =
        Variables::expand::<Infallible>(text, |reference| Ok(value_of(reference.name)));
    expanded
}
