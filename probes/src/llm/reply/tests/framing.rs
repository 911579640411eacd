use model::finding::Failure;
use model::provider::Api;
use model::reason::Reason;

use super::outcome::Outcome::{self, Answer, Failed};
use super::outcome::{assert_outcome, read};
use crate::llm::reply::ReplyReader;
use crate::llm::reply::limits::LARGEST_REPLY;

const HI: &str = r#"{"choices": [{"delta": {"content": "Hi"}}]}"#;
const STOP: &str = r#"{"choices": [{"finish_reason": "stop"}]}"#;
const WHOLE: &str = r#"{"choices": [{"message": {"content": "Hi"}}]}"#;

#[test]
fn a_body_is_read_however_a_server_frames_it() {
    #[rustfmt::skip]
    let cases = [
        (format!("data: {HI}\n\ndata: [DONE]\n\n"), Answer("Hi")),
        (format!("data: {HI}\ndata: [DONE]"), Answer("Hi")),
        (format!("\u{feff}: wait\r\n\r\ndata: keep-alive\r\n\r\ndata:{HI}\r\n\r\ndata:{STOP}"), Answer("Hi")),
        (format!("data: {HI}\n\ndata: {STOP}\n\ndata: <junk>\n\n"), Answer("Hi")),
        (format!("\n\n {WHOLE}"), Answer("Hi")),
        (format!("\u{feff}{WHOLE}"), Answer("Hi")),
        (format!("data: {HI}\n\ndata: {{\"choi"), Failed(Reason::Cut)),
        (WHOLE[..20].to_owned(), Failed(Reason::Cut)),
        (": keep-alive\n\n".to_owned(), Failed(Reason::Cut)),
        (String::new(), Failed(Reason::Empty)),
        ("\n \n".to_owned(), Failed(Reason::Empty)),
        ("data: [DONE]\n\n".to_owned(), Failed(Reason::Empty)),
        ("<html>".to_owned(), Failed(Reason::Protocol)),
        (format!("data: {HI}\n\ndata: <junk>\n\n"), Failed(Reason::Protocol)),
        ("data: {\"tick\": 1}\n\n".to_owned(), Failed(Reason::Protocol)),
        (format!("data: {HI}\n\nevent: error\ndata: oops\n\n"), Failed(Reason::ServerError)),
    ];
    for (body, outcome) in cases {
        assert_outcome(Api::Chat, &body, &outcome);
    }
}

#[test]
fn a_broken_connection_fails_all_but_a_stream_that_had_finished() {
    for (body, outcome) in [
        (format!("data: {HI}\n\ndata: {STOP}\n\n"), Answer("Hi")),
        (format!("data: {HI}\n\n"), Failed(Reason::Connect)),
        (WHOLE.to_owned(), Failed(Reason::Connect)),
        (String::new(), Failed(Reason::Connect)),
    ] {
        let mut reader = ReplyReader::new(Api::Chat, |_| {});
        reader.feed(body.as_bytes()).unwrap();
        let checked = reader.finish(Err(Failure::new(Reason::Connect, "reset")));
        let read = checked.map(|()| reader.into_reply());
        assert_eq!(Outcome::of(&read), outcome, "{body}");
    }
}

#[test]
fn a_reply_that_never_ends_is_not_kept() {
    for opening in ["{\"text\": \"", "data: {\"text\": \""] {
        let body = opening.to_owned() + &"x".repeat(LARGEST_REPLY);
        let error = read(Api::Chat, &body, 1 << 16).unwrap_err();
        assert_eq!(
            error.to_string(),
            "the reply is larger than the limit of 4 MiB"
        );
    }
}

#[test]
fn a_providers_own_words_are_kept_apart_from_ours() {
    let body = r#"{"error": {"message": "bad value", "param": "store"}}"#;
    let error = read(Api::Chat, body, usize::MAX).unwrap_err();
    assert_eq!(error.provider_words.as_deref(), Some("bad value: store"));
}

#[test]
fn the_watcher_sees_each_value_and_no_comment() {
    let mut seen = Vec::new();
    let mut reader = ReplyReader::new(Api::Chat, |piece| seen.push(piece.reply.text.clone()));
    let body = format!("data: {HI}\n\n: keep-alive\n\ndata: {HI}\n\n");
    reader.feed(body.as_bytes()).unwrap();
    assert_eq!(seen, ["Hi", "HiHi"]);
}
