//! A message takes the shape that each service asks for. Its text may come from anybody, so it must stay text there.

use model::secret::Secret;
use model::text::cut;
use model::time::Millis;
use serde_json::{Value, json};

use super::signing;

const WECOM_LONGEST_TEXT: usize = 2048;
const PAGERDUTY_LONGEST_SUMMARY: usize = 1024;

/// This is one message, before it has any service's shape.
pub struct Content {
    pub text: String,
    /// This is our own payload.
    pub json: Value,
    pub host: String,
    pub now: Millis,
    /// This is about the first incident in the message, for a service that gets each by itself.
    pub page: Page,
}

pub struct Page {
    pub incident: String,
    pub summary: String,
    pub is_mild: bool,
    pub opens: bool,
    pub closes: bool,
}

/// A channel's table gives these, beside its address.
#[derive(Default)]
pub struct Account {
    pub chat_id: Option<String>,
    pub routing_key: Option<Secret>,
    pub secret: Option<Secret>,
}

pub struct Post {
    pub content_type: &'static str,
    pub body: String,
    /// These are added to the address.
    pub query: Vec<(&'static str, String)>,
}

impl Post {
    fn json(payload: &Value) -> Self {
        Self {
            content_type: "application/json",
            body: payload.to_string(),
            query: Vec::new(),
        }
    }
}

pub fn own(content: &Content, _: &Account) -> Vec<Post> {
    vec![Post::json(&content.json)]
}

/// Angle brackets make links, and mentions such as `<!channel>`.
pub fn slack(content: &Content, _: &Account) -> Vec<Post> {
    let text = content
        .text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    vec![Post::json(&json!({ "text": text, "mrkdwn": false }))]
}

/// Markdown cannot be turned off, except by a block of code.
pub fn discord(content: &Content, _: &Account) -> Vec<Post> {
    let block = format!("```\n{}\n```", content.text.replace("```", "'''"));
    let mut post = Post::json(&json!({ "content": block, "allowed_mentions": { "parse": [] } }));
    // Without this, a message that was not saved is no error.
    post.query.push(("wait", "true".to_owned()));
    vec![post]
}

/// A `TextBlock` would read Markdown, and a `TextRun` does not.
pub fn teams(content: &Content, _: &Account) -> Vec<Post> {
    let block =
        |line| json!({ "type": "RichTextBlock", "inlines": [{ "type": "TextRun", "text": line }] });
    let card = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": content.text.lines().map(block).collect::<Vec<_>>(),
    });
    let attachment = json!({ "contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": card });
    vec![Post::json(
        &json!({ "type": "message", "attachments": [attachment] }),
    )]
}

pub fn pagerduty(content: &Content, account: &Account) -> Vec<Post> {
    let page = &content.page;
    let envelope = |action| {
        json!({
            "routing_key": account.routing_key,
            "event_action": action,
            "dedup_key": page.incident,
        })
    };
    let mut posts = Vec::new();
    if page.opens {
        let mut trigger = envelope("trigger");
        trigger["payload"] = json!({
            "summary": cut::first_bytes(&page.summary, PAGERDUTY_LONGEST_SUMMARY),
            "source": content.host,
            "severity": if page.is_mild { "warning" } else { "error" },
            "custom_details": { "text": content.text },
        });
        posts.push(Post::json(&trigger));
    }
    if page.closes {
        posts.push(Post::json(&envelope("resolve")));
    }
    posts
}

/// A preview would have Telegram fetch an address that a probe has quoted.
pub fn telegram(content: &Content, account: &Account) -> Vec<Post> {
    let mut payload =
        json!({ "text": content.text, "link_preview_options": { "is_disabled": true } });
    if let Some(chat_id) = &account.chat_id {
        payload["chat_id"] = json!(chat_id);
    }
    vec![Post::json(&payload)]
}

pub fn feishu(content: &Content, account: &Account) -> Vec<Post> {
    let mut payload =
        json!({ "msg_type": "text", "content": { "text": without_mentions(&content.text) } });
    if let Some(secret) = &account.secret {
        let seconds = content.now / 1000;
        payload["timestamp"] = json!(seconds.to_string());
        payload["sign"] = json!(signing::for_feishu(secret, seconds));
    }
    vec![Post::json(&payload)]
}

pub fn wecom(content: &Content, _: &Account) -> Vec<Post> {
    let text = without_mentions(&content.text);
    let text = cut::first_bytes(&text, WECOM_LONGEST_TEXT);
    vec![Post::json(
        &json!({ "msgtype": "text", "text": { "content": text } }),
    )]
}

/// Only an `at` field would mention anybody.
pub fn dingtalk(content: &Content, account: &Account) -> Vec<Post> {
    let mut post = Post::json(&json!({ "msgtype": "text", "text": { "content": content.text } }));
    if let Some(secret) = &account.secret {
        post.query.push(("timestamp", content.now.to_string()));
        post.query
            .push(("sign", signing::for_dingtalk(secret, content.now)));
    }
    vec![post]
}

pub fn ntfy(content: &Content, _: &Account) -> Vec<Post> {
    vec![Post {
        content_type: "text/plain; charset=utf-8",
        body: content.text.clone(),
        query: Vec::new(),
    }]
}

/// Feishu and WeCom read mentions in angle brackets, and have no escape.
fn without_mentions(text: &str) -> String {
    text.replace('<', "‹")
}
