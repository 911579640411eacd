use model::provider::Api;
use proptest::prelude::*;
use serde_json::json;

use super::streams::{assembled_in_chunks, awkward_text, lengths, pieces};

proptest! {
    #[test]
    fn a_response_comes_back_whole_whether_or_not_its_last_event_has_the_output(
        text in awkward_text(),
        repeats_output: bool,
        lengths in lengths(),
    ) {
        let output = json!([
            { "type": "reasoning", "encrypted_content": "opaque" },
            { "type": "message", "content": [{ "type": "output_text", "text": text }] },
            { "type": "function_call", "call_id": "c1", "name": "f", "arguments": "{}" },
        ]);
        let expected = json!({ "id": "r1", "status": "completed", "output": output, "new_field": 1 });
        let mut last = expected.clone();
        if !repeats_output {
            last["output"] = json!([]);
        }
        let mut events = vec![json!({ "type": "response.created", "response": { "id": "r1", "output": [] } })];
        for piece in pieces(&text, &lengths) {
            events.push(json!({ "type": "response.output_text.delta", "delta": piece }));
        }
        for item in output.as_array().unwrap() {
            events.push(json!({ "type": "response.output_item.done", "item": item }));
        }
        events.push(json!({ "type": "response.completed", "response": last }));
        prop_assert_eq!(assembled_in_chunks(Api::Responses, &events, &lengths), Some(expected));
    }
}
