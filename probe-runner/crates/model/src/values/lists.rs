//! One value may be written where a list is expected.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// This is written as one value, or as a list of them.
#[derive(Clone, Debug, Serialize)]
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Several<T> {
    // An untagged enum would hide why a value was refused.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let list = match Value::deserialize(deserializer)? {
            list @ Value::Array(_) => list,
            one => Value::Array(vec![one]),
        };
        serde_json::from_value(list)
            .map(Self)
            .map_err(de::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Several<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMore_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        let list = generator.subschema_for::<Vec<T>>();
        json_schema!({ "anyOf": [one, list] })
    }
}

/// A program and its arguments, or one string for `sh -c`.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "Several<String>")]
pub struct CommandLine(pub Vec<String>);

impl CommandLine {
    fn from_value(value: Value) -> Option<Self> {
        let words: Vec<String> = match value {
            Value::String(script) if !script.trim().is_empty() => {
                vec!["sh".into(), "-c".into(), script]
            }
            list => serde_json::from_value(list).ok()?,
        };
        if words.is_empty() {
            return None;
        }
        Some(Self(words))
    }
}

impl<'de> Deserialize<'de> for CommandLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const MISTAKE: &str =
            "expected a list of strings, or one string for the shell; it cannot be empty";
        let value = Value::deserialize(deserializer)?;
        Self::from_value(value).ok_or_else(|| de::Error::custom(MISTAKE))
    }
}
