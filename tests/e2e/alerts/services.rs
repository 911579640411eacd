//! Each service gets the payload that it documents, in which no text can call anybody.

use serde_json::{Value, json};
use simulator::{Reply, Request};

use super::rig::{CHANNEL, JOB, Rig};
use crate::support::{Sandbox, assert_mentions, name_case, serve, text};

const HOSTILE: &str = "<!channel> @everyone ```";

fn rig_for(keys: &str, reply: &str) -> Rig {
    let reply = reply.to_owned();
    let receiver = serve(move |_| Reply::whole(200, &[], &reply));
    Rig::around(Sandbox::with_config(&format!("{CHANNEL}{keys}")), receiver)
}

/// Gives what a service is sent about a job that prints what would call everybody in a channel.
fn request_to(service: &str, keys: &str) -> Request {
    let rig = rig_for(
        &format!("format = '{service}'\n{keys}"),
        r#"{"code":0,"errcode":0,"ok":true}"#,
    );
    rig.run(&format!(
        "timeout --name job 5 sh -c 'echo $0 >&2; false' '{HOSTILE}'"
    ))
    .exits(1)
    .never_says("warning");
    rig.receiver.requests().remove(0)
}

fn assert_no_mention(value: &Value) {
    assert_mentions(value, "!channel");
    assert!(!text(value).contains('<'), "{value}");
}

#[test]
fn slack_gets_escaped_plain_text() {
    let payload = request_to("slack", "").json;
    assert_eq!(payload["mrkdwn"], false);
    assert_no_mention(&payload["text"]);
}

#[test]
fn discord_gets_one_block_of_code_and_may_mention_nobody() {
    let request = request_to("discord", "");
    assert!(request.path.ends_with("?wait=true"));
    assert_eq!(request.json["allowed_mentions"], json!({ "parse": [] }));
    assert_eq!(text(&request.json["content"]).matches("```").count(), 2);
}

#[test]
fn teams_gets_a_card_with_no_markdown() {
    let payload = request_to("teams", "").json;
    let attachment = &payload["attachments"][0];
    assert_eq!(payload["type"], "message");
    assert_eq!(
        attachment["contentType"],
        "application/vnd.microsoft.card.adaptive"
    );
    let run = &attachment["content"]["body"][1]["inlines"][0];
    assert_eq!(run["type"], "TextRun");
    assert_mentions(&run["text"], HOSTILE);
}

#[test]
fn feishu_gets_a_signed_text_message() {
    let payload = request_to("feishu", "secret = 'abcdef'").json;
    assert_eq!(payload["msg_type"], "text");
    assert_eq!(text(&payload["timestamp"]).len(), 10);
    assert_eq!(text(&payload["sign"]).len(), 44);
    assert_no_mention(&payload["content"]["text"]);
}

#[test]
fn wecom_gets_a_text_message() {
    let payload = request_to("wecom", "").json;
    assert_eq!(payload["msgtype"], "text");
    assert_no_mention(&payload["text"]["content"]);
}

#[test]
fn dingtalk_gets_a_text_message_with_its_signature_in_the_address() {
    let request = request_to("dingtalk", "secret = 'SECabcdef'");
    assert!(
        request.path.contains("?timestamp=") && request.path.ends_with("%3D"),
        "{}",
        request.path
    );
    assert_eq!(request.json["msgtype"], "text");
    assert_eq!(request.json["at"], Value::Null);
    assert_mentions(&request.json["text"]["content"], "probe-runner on");
}

#[test]
fn telegram_gets_its_chat_id_and_the_text_as_it_is() {
    let payload = request_to("telegram", "chat_id = 42").json;
    assert_eq!(payload["chat_id"], "42");
    assert_mentions(&payload["text"], HOSTILE);
}

#[test]
fn ntfy_gets_the_text_as_the_body() {
    assert!(request_to("ntfy", "").body.starts_with("probe-runner on"));
}

#[test]
fn pagerduty_gets_each_incident_under_a_key_that_resolves_it() {
    let rig = rig_for(
        "format = 'pagerduty'\nrouting_key = 'the-routing-key'",
        "{}",
    );
    rig.play(JOB, "x");
    rig.run("timeout --name other 5 false");
    rig.play(JOB, ".");
    rig.run("check --notify")
        .exits(0)
        .never_says("the-routing-key");

    let events = rig.messages();
    let actions: Vec<_> = events
        .iter()
        .map(|event| text(&event["event_action"]))
        .collect();
    assert_eq!(
        actions,
        ["trigger", "trigger", "resolve", "trigger", "resolve"]
    );
    assert_eq!(events[0]["dedup_key"], events[2]["dedup_key"]);
    assert_ne!(events[0]["dedup_key"], events[1]["dedup_key"]);
    assert_eq!(events[2]["routing_key"], "the-routing-key");
    assert_eq!(events[0]["payload"]["severity"], "error");
    assert!(events[0]["payload"]["source"].is_string());
    assert_mentions(&events[0]["payload"]["summary"], "FAILING job");
}

#[test]
fn a_refusal_inside_a_200_is_read_as_its_service_defines_one() {
    let teams = "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429";
    for (service, refusal, acceptance) in [
        ("slack", r#"{"ok":false,"error":"channel_not_found"}"#, "ok"),
        (
            "feishu",
            r#"{"code":19024,"msg":"Key Words Not Found"}"#,
            r#"{"code":0,"errcode":1}"#,
        ),
        (
            "wecom",
            r#"{"errcode":93000,"errmsg":"invalid webhook url"}"#,
            r#"{"errcode":0,"code":1}"#,
        ),
        (
            "dingtalk",
            r#"{"errcode":310000,"errmsg":"sign not match"}"#,
            r#"{"errcode":0}"#,
        ),
        (
            "telegram",
            r#"{"ok":false,"description":"chat not found"}"#,
            r#"{"ok":true}"#,
        ),
        ("teams", teams, "1"),
    ] {
        name_case(service);
        let keys = format!("format = '{service}'\nchat_id = 42");
        rig_for(&keys, refusal)
            .run("check --notify")
            .exits(2)
            .says(refusal);
        rig_for(&keys, acceptance)
            .run("check --notify")
            .exits(0)
            .says("delivered");
    }
}
