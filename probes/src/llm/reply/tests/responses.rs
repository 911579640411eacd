use model::provider::Api;
use model::reason::Reason;
use serde_json::{Value, json};

use super::outcome::Outcome::{Answer, Calls, Capped, Failed, OnlyReasoning};
use super::outcome::{TOKENS, assert_outcome, stream, tokens_in};

fn delta(of: &str, piece: &str) -> Value {
    json!({"type": format!("response.{of}.delta"), "delta": piece})
}

fn text(piece: &str) -> Value {
    delta("output_text", piece)
}

fn message() -> Value {
    json!({"type": "message", "content": [{"type": "output_text", "text": "Hi"}]})
}

fn call() -> Value {
    json!({"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"})
}

fn item_done(item: &Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}

fn completed(output: &[Value]) -> Value {
    json!({"status": "completed", "output": output})
}

fn incomplete(cause: Option<&str>) -> Value {
    json!({"status": "incomplete", "incomplete_details": {"reason": cause}, "output": [message()]})
}

fn failed() -> Value {
    let error = json!({"code": "rate_limit_exceeded", "message": "Rate limit reached"});
    json!({"status": "failed", "error": error, "output": []})
}

/// A stream's last event holds the whole response.
fn last(response: &Value) -> Value {
    let status = response["status"].as_str().unwrap();
    json!({"type": format!("response.{status}"), "response": response})
}

#[test]
fn a_stream_comes_to_what_its_events_say() {
    let one_call = || Calls(vec![["a", "look", "{}"]]);
    #[rustfmt::skip]
    let cases = [
        (vec![text("H"), text("i"), item_done(&message()), last(&completed(&[message()]))], Answer("Hi")),
        (vec![item_done(&message()), last(&completed(&[]))], Answer("Hi")),
        (vec![last(&completed(&[message()]))], Answer("Hi")),
        (vec![text("Hi"), last(&incomplete(Some("max_output_tokens")))], Capped("Hi")),
        (vec![delta("reasoning_summary_text", "Hmm"), last(&completed(&[]))], OnlyReasoning),
        (vec![item_done(&call()), last(&completed(&[call()]))], one_call()),
        (vec![last(&completed(&[call()]))], one_call()),
        (vec![delta("refusal", "No"), last(&completed(&[]))], Failed(Reason::Refused)),
        (vec![text("Hi")], Failed(Reason::Cut)),
        (vec![text("Hi"), last(&incomplete(None))], Failed(Reason::Cut)),
        (vec![last(&completed(&[]))], Failed(Reason::Empty)),
        (vec![text("Hi"), last(&failed())], Failed(Reason::RateLimit)),
    ];
    for (events, outcome) in cases {
        assert_outcome(Api::Responses, &stream(&events), &outcome);
    }
}

#[test]
fn a_whole_reply_comes_to_what_it_says() {
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No"}]});
    #[rustfmt::skip]
    let cases = [
        (completed(&[message()]), Answer("Hi")),
        (incomplete(Some("max_output_tokens")), Capped("Hi")),
        (completed(&[json!({"type": "reasoning"})]), OnlyReasoning),
        (completed(&[call()]), Calls(vec![["a", "look", "{}"]])),
        (completed(&[refusal]), Failed(Reason::Refused)),
        (incomplete(Some("content_filter")), Failed(Reason::Refused)),
        (incomplete(None), Failed(Reason::Cut)),
        (json!({"status": "queued", "output": []}), Failed(Reason::Cut)),
        (completed(&[]), Failed(Reason::Empty)),
        (failed(), Failed(Reason::RateLimit)),
        (json!({"choices": []}), Failed(Reason::Protocol)),
    ];
    for (reply, outcome) in cases {
        assert_outcome(Api::Responses, &reply.to_string(), &outcome);
    }
}

#[test]
fn usage_comes_with_the_whole_response() {
    let mut response = completed(&[message()]);
    response["usage"] = json!({
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 60},
        "output_tokens": 5,
    });
    for body in [response.to_string(), stream(&[text("Hi"), last(&response)])] {
        assert_eq!(tokens_in(Api::Responses, &body), TOKENS, "{body}");
    }
}
