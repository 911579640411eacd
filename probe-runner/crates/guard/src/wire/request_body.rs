//! A request's body is split into its top-level fields, whose values stay the very bytes that came.

use hyper::body::Bytes;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub struct RequestBody {
    original: Bytes,
    fields: IndexMap<String, Bytes>,
    /// This is asked at every chunk of the reply.
    asks_for_stream: bool,
}

impl RequestBody {
    pub fn parse(original: Bytes) -> serde_json::Result<Self> {
        let raw: IndexMap<String, &RawValue> = serde_json::from_slice(&original)?;
        let asks_for_stream = raw.get("stream").is_some_and(|value| value.get() == "true");
        let fields = raw
            .into_iter()
            .map(|(name, value)| (name, original.slice_ref(value.get().as_bytes())))
            .collect();
        Ok(Self {
            original,
            fields,
            asks_for_stream,
        })
    }

    /// This stands for the size of the prompt.
    pub fn length(&self) -> u64 {
        self.original.len() as u64
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.get(name).is_some_and(|value| value != "null")
    }

    pub fn model(&self) -> String {
        self.field("model").unwrap_or_default()
    }

    pub fn asks_for_stream(&self) -> bool {
        self.asks_for_stream
    }

    pub fn asks_for_several_choices(&self) -> bool {
        self.field::<u64>("n") > Some(1)
    }

    /// Only the first choice of a stream is judged, and audio is streamed in another format.
    pub fn can_be_streamed_faithfully(&self) -> bool {
        !self.asks_for_several_choices() && !self.has("audio")
    }

    /// The provider answers at once, and the client comes back for the result.
    pub fn runs_in_background(&self) -> bool {
        self.field("background") == Some(true)
    }

    /// No other provider has what the request refers to.
    pub fn continues_stored_state(&self) -> bool {
        ["previous_response_id", "conversation", "container"]
            .iter()
            .any(|name| self.has(name))
    }

    /// Gives the body with these fields set. A null removes its field.
    pub fn with(&self, changes: &Map<String, Value>) -> Bytes {
        if changes.is_empty() {
            return self.original.clone();
        }
        let mut fields = self.fields.clone();
        for (name, value) in changes {
            if value.is_null() {
                fields.shift_remove(name);
            } else {
                fields.insert(name.clone(), value.to_string().into());
            }
        }
        write_object(&fields)
    }

    fn field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(self.fields.get(name)?).ok()
    }
}

fn write_object(fields: &IndexMap<String, Bytes>) -> Bytes {
    let length: usize = fields
        .iter()
        .map(|(name, value)| name.len() + value.len() + r#""":,"#.len())
        .sum();
    let mut object = Vec::with_capacity(length + "{}".len());
    object.push(b'{');
    for (index, (name, value)) in fields.iter().enumerate() {
        if index > 0 {
            object.push(b',');
        }
        serde_json::to_writer(&mut object, name).expect("a vector takes any text");
        object.push(b':');
        object.extend_from_slice(value);
    }
    object.push(b'}');
    object.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn changed(body: &str, changes: &Value) -> Bytes {
        let body = RequestBody::parse(body.to_owned().into()).unwrap();
        body.with(changes.as_object().unwrap())
    }

    #[test]
    fn what_is_not_changed_keeps_its_bytes_and_its_place() {
        let body =
            r#"{"seed": 12345678901234567890123, "stream": false, "x": [1.10, "\u00e9"], "y": 1}"#;
        assert_eq!(
            changed(body, &json!({ "stream": true, "y": null, "z": 2 })),
            r#"{"seed":12345678901234567890123,"stream":true,"x":[1.10, "\u00e9"],"z":2}"#
        );
        assert_eq!(changed(body, &json!({})), body);
    }

    #[test]
    fn only_a_true_stream_asks_for_one_however_it_is_spaced() {
        for (body, expected) in [
            ("{\"stream\" :\n true }", true),
            (r#"{"stream":"true"}"#, false),
            ("{}", false),
        ] {
            assert_eq!(
                RequestBody::parse(body.into()).unwrap().asks_for_stream(),
                expected,
                "{body}"
            );
        }
    }

    proptest! {
        #[test]
        fn any_fields_survive_a_change(fields in prop::collection::btree_map(".{0,8}", ".{0,8}", 0..6)) {
            let mut expected = json!(fields);
            let written = changed(&format!("{expected:#}"), &json!({ "stream": true }));
            expected["stream"] = json!(true);
            prop_assert_eq!(serde_json::from_slice::<Value>(&written).unwrap(), expected);
        }
    }
}
