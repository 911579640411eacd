use model::provider::Api;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::streams::{assembled, assembled_in_chunks, awkward_text, lengths, pieces};

fn chunk(choice: &Value) -> Value {
    json!({ "id": "c1", "object": "chat.completion.chunk", "model": "m", "new_field": [1], "usage": null, "choices": [choice] })
}

fn delta(delta: &Value) -> Value {
    chunk(&json!({ "index": 0, "delta": delta, "finish_reason": null }))
}

fn message_from(deltas: &[Value]) -> Value {
    let mut events: Vec<_> = deltas.iter().map(delta).collect();
    events.push(chunk(&json!({ "delta": {}, "finish_reason": "stop" })));
    assembled(Api::Chat, &events).unwrap()["choices"][0]["message"].take()
}

fn tool_call(index: usize, arguments: &str) -> Value {
    json!({ "id": format!("call_{index}"), "type": "function", "function": { "name": "f", "arguments": arguments } })
}

/// The pieces of parallel calls take turns.
fn tool_call_deltas(arguments: &[String], lengths: &[usize]) -> Vec<Value> {
    let mut numbered = Vec::new();
    for (index, arguments) in arguments.iter().enumerate() {
        let mut opening = tool_call(index, "");
        opening["index"] = json!(index);
        numbered.push((0, opening));
        for (turn, piece) in (1..).zip(pieces(arguments, lengths)) {
            numbered.push((
                turn,
                json!({ "index": index, "function": { "arguments": piece } }),
            ));
        }
    }
    numbered.sort_by_key(|(turn, _)| *turn);
    numbered
        .iter()
        .map(|(_, call)| delta(&json!({ "tool_calls": [call] })))
        .collect()
}

proptest! {
    #[test]
    fn a_completion_comes_back_whole_however_it_is_cut(
        content in awkward_text(),
        reasoning in awkward_text(),
        arguments in prop::collection::vec(awkward_text().prop_map(|text| json!({ "text": text }).to_string()), 1..4),
        lengths in lengths(),
    ) {
        let mut events = vec![delta(&json!({ "role": "assistant", "content": null, "channel": "final" }))];
        for piece in pieces(&reasoning, &lengths) {
            events.push(delta(&json!({ "role": "assistant", "content": null, "reasoning_content": piece })));
        }
        for piece in pieces(&content, &lengths) {
            events.push(delta(&json!({ "content": piece, "reasoning_content": null, "channel": "final" })));
        }
        events.extend(tool_call_deltas(&arguments, &lengths));
        events.push(chunk(&json!({ "index": 0, "delta": {}, "finish_reason": "tool_calls", "stop_id": 7 })));
        events.push(json!({ "id": "", "choices": [], "usage": { "prompt_tokens": 3, "cost": 0.5 } }));

        let calls: Vec<_> = arguments.iter().enumerate().map(|(index, text)| tool_call(index, text)).collect();
        let message = json!({
            "role": "assistant", "content": content, "reasoning_content": reasoning, "channel": "final", "tool_calls": calls,
        });
        let expected = json!({
            "id": "c1", "object": "chat.completion", "model": "m", "new_field": [1],
            "usage": { "prompt_tokens": 3, "cost": 0.5 },
            "choices": [{ "index": 0, "message": message, "finish_reason": "tool_calls", "stop_id": 7 }],
        });
        prop_assert_eq!(assembled_in_chunks(Api::Chat, &events, &lengths), Some(expected));
    }
}

#[test]
fn calls_that_share_an_index_or_have_none_stay_apart() {
    for index in [json!(0), Value::Null] {
        let piece = |mut call: Value| {
            if !index.is_null() {
                call["index"] = index.clone();
            }
            json!({ "tool_calls": [call] })
        };
        let more = json!({ "function": { "arguments": "}" } });
        let message = message_from(&[
            piece(tool_call(0, "{}")),
            piece(tool_call(1, "{")),
            piece(more),
        ]);
        assert_eq!(
            message["tool_calls"],
            json!([tool_call(0, "{}"), tool_call(1, "{}")])
        );
    }
}

#[test]
fn a_name_that_every_piece_repeats_is_not_doubled() {
    let piece = |arguments| {
        let mut call = tool_call(0, arguments);
        call["index"] = json!(0);
        json!({ "tool_calls": [call] })
    };
    let message = message_from(&[piece("["), piece("["), piece("]]")]);
    assert_eq!(message["tool_calls"], json!([tool_call(0, "[[]]")]));
}

#[test]
fn reasoning_details_keep_their_signatures() {
    let detail = |fields: Value| json!({ "reasoning_details": [fields] });
    let encrypted = json!({ "type": "reasoning.encrypted", "index": 0, "data": "opaque" });
    let message = message_from(&[
        detail(json!({ "type": "reasoning.text", "index": 0, "format": "v1", "text": "hm" })),
        detail(json!({ "type": "reasoning.text", "index": 0, "format": "v1", "text": "hm" })),
        detail(json!({ "type": "reasoning.text", "index": 0, "signature": "sig" })),
        detail(encrypted.clone()),
    ]);
    let signed = json!({ "type": "reasoning.text", "index": 0, "format": "v1", "text": "hmhm", "signature": "sig" });
    assert_eq!(message["reasoning_details"], json!([signed, encrypted]));
}

#[test]
fn content_in_blocks_and_then_in_text_becomes_blocks() {
    let thinking =
        |text: &str| json!({ "type": "thinking", "thinking": [{ "type": "text", "text": text }] });
    let contents = [
        json!(""),
        json!([thinking("a")]),
        json!([thinking("b")]),
        json!("c"),
        json!("d"),
    ];
    let message = message_from(&contents.map(|content| json!({ "content": content })));
    assert_eq!(
        message["content"],
        json!([thinking("ab"), { "type": "text", "text": "cd" }])
    );
}

#[test]
fn logprobs_are_joined_and_a_repeated_message_is_not() {
    let token = |text: &str| {
        chunk(
            &json!({ "delta": { "content": text }, "logprobs": { "content": [{ "token": text }] } }),
        )
    };
    let last = chunk(&json!({ "message": { "content": "aa" }, "finish_reason": "stop" }));
    let choice = &assembled(Api::Chat, &[token("a"), token("a"), last]).unwrap()["choices"][0];
    assert_eq!(
        choice["message"],
        json!({ "role": "assistant", "content": "aa" })
    );
    assert_eq!(
        choice["logprobs"],
        json!({ "content": [{ "token": "a" }, { "token": "a" }] })
    );
}

#[test]
fn calls_with_one_index_and_no_ids_stay_apart() {
    let call = |name| json!({ "index": 0, "function": { "name": name, "arguments": "{}" } });
    let message = message_from(&["a", "b"].map(|name| json!({ "tool_calls": [call(name)] })));
    assert_eq!(message["tool_calls"][0]["function"], call("a")["function"]);
    assert_eq!(message["tool_calls"][1]["function"], call("b")["function"]);
}

#[test]
fn calls_of_an_unknown_type_stay_apart() {
    let calls =
        json!([{ "id": "a", "search": { "for": "x" } }, { "id": "b", "search": { "for": "y" } }]);
    let message = message_from(&[json!({ "tool_calls": calls })]);
    assert_eq!(message["tool_calls"], calls);
}

#[test]
fn an_empty_list_does_not_hide_a_message_that_comes_whole() {
    let whole = json!({ "role": "assistant", "content": "hi" });
    let events = [
        delta(&json!({ "role": "assistant", "content": "", "tool_calls": [] })),
        chunk(&json!({ "message": whole, "finish_reason": "stop" })),
    ];
    let completion = assembled(Api::Chat, &events).unwrap();
    assert_eq!(completion["choices"][0]["message"], whole);
}

#[test]
fn the_token_ids_of_each_chunk_are_joined() {
    let piece = |id: u8| {
        chunk(&json!({ "delta": { "content": "a" }, "token_ids": [id], "finish_reason": "stop" }))
    };
    let completion = assembled(Api::Chat, &[piece(7), piece(7), piece(9)]).unwrap();
    assert_eq!(completion["choices"][0]["token_ids"], json!([7, 7, 9]));
}

#[test]
fn images_with_one_index_stay_apart() {
    let image = |url| json!({ "index": 0, "type": "image_url", "image_url": { "url": url } });
    let message = message_from(&["a", "b"].map(|url| json!({ "images": [image(url)] })));
    assert_eq!(message["images"], json!([image("a"), image("b")]));
}
