//! People edit Hermes's files by hand, so a value of the wrong type counts as absent.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use warden::files;

/// A longer time is cut to this, so that sums of times cannot overflow.
const MOST_SECONDS: f64 = 1e9;

/// Gives a string exactly as it was written.
pub fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Gives a string trimmed, unless it is blank.
pub fn text(value: &Value) -> Option<String> {
    non_blank(value.as_str()?)
}

pub fn non_blank(text: &str) -> Option<String> {
    match text.trim() {
        "" => None,
        trimmed => Some(trimmed.to_owned()),
    }
}

/// Reads a number of seconds, which may be written as a string.
pub fn seconds(value: &Value) -> Option<Duration> {
    let seconds = match value {
        Value::String(text) => text.trim().parse().ok()?,
        other => other.as_f64()?,
    };
    Duration::try_from_secs_f64(seconds.min(MOST_SECONDS)).ok()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn fields(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// This is for a file that only adds hints, so one that cannot be used is null.
pub fn read(path: &Path) -> Value {
    let text = files::read_regular_text(path, 16 * files::MIB).unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}
