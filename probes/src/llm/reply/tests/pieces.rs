//! Tool calls, refusals and other output come in pieces, and may stop halfway.

use model::provider::Api;
use model::reason::Reason;
use serde_json::{Value, json};

use super::outcome::{Outcome, assert_outcome, stream};
use crate::llm::reply::ReplyReader;

const CUT: Outcome = Outcome::Failed(Reason::Cut);

fn chat(calls: &[Value], finish_reason: Option<&str>) -> String {
    let mut events: Vec<_> = calls
        .iter()
        .map(|call| json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }))
        .collect();
    events.push(json!({ "choices": [{ "delta": {}, "finish_reason": finish_reason }] }));
    stream(&events) + "data: [DONE]\n\n"
}

fn piece(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
    json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } })
}

#[test]
fn json_that_does_not_end_is_a_cut_unless_the_cap_explains_it() {
    for (arguments, finish_reason, is_whole) in [
        ("{}", None, true),
        ("", Some("tool_calls"), true),
        ("ls -l", Some("tool_calls"), true),
        (r#"{"path": "/ho"#, Some("length"), true),
        (r#"{"path": "/ho"#, None, false),
        (r#"{"path": "/ho"#, Some("stop"), false),
    ] {
        let body = chat(&[piece(Some(0), "a", "f", arguments)], finish_reason);
        let whole = Outcome::Calls(vec![["a", "f", arguments]]);
        assert_outcome(Api::Chat, &body, if is_whole { &whole } else { &CUT });
    }
}

#[test]
fn pieces_find_their_calls_however_they_are_numbered() {
    let one = Outcome::Calls(vec![["a", "f", "{}"]]);
    for index in [None, Some(0)] {
        for later in [["", ""], ["a", "f"], ["", "f"], ["b", ""]] {
            let pieces = [
                piece(index, "a", "f", "{"),
                piece(index, later[0], later[1], "}"),
                piece(index, later[0], later[1], ""),
            ];
            assert_outcome(Api::Chat, &chat(&pieces, None), &one);
        }
        for [id, name] in [["b", "f"], ["", "f"], ["", "g"], ["a", "g"]] {
            let pieces = [piece(index, "a", "f", "{}"), piece(index, id, name, "{}")];
            let two = Outcome::Calls(vec![["a", "f", "{}"], [id, name, "{}"]]);
            assert_outcome(Api::Chat, &chat(&pieces, None), &two);
        }
    }
}

#[test]
fn a_part_of_a_refusal_is_cut() {
    let body = stream(&[json!({ "choices": [{ "delta": { "refusal": "I can" } }] })]);
    assert_outcome(Api::Chat, &body, &CUT);
}

#[test]
fn every_kind_of_output_is_progress() {
    for delta in [
        json!({ "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": "so" }] }] }),
        json!({ "tool_calls": [{ "index": 0, "custom": { "input": "ls" } }] }),
        json!({ "reasoning_text": "so" }),
        json!({ "content": [{ "type": "compaction" }] }),
        json!({ "images": [{ "type": "image_url" }] }),
    ] {
        let event = stream(&[json!({ "choices": [{ "delta": delta }] })]);
        let mut reader = ReplyReader::new(Api::Chat, |_| {});
        reader.feed(event.as_bytes()).unwrap();
        let after_one = reader.reply().progress();
        reader.feed(event.as_bytes()).unwrap();
        assert!(reader.reply().has_output(), "{event}");
        assert!(reader.reply().progress() > after_one, "{event}");
    }
}
