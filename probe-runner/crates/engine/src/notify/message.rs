//! One message holds everything that is due, in the shape that each service takes.

use std::fmt::Write;

use model::policy::alerts::Notice;
use model::text::cut;
use model::text::escape::plain;
use model::time::Time;
use serde_json::{Value, json};
use url::Url;

use super::news::News;
use crate::config::Service;

/// WeCom takes 2,048 bytes, which is the least of the services.
const LONGEST_TEXT: usize = 2000;
const LONGEST_LINE: usize = 400;
const SHORTEST_LINE: usize = 70;
/// These bytes are kept for saying how many were left out.
const ROOM_FOR_COUNT: usize = 30;

pub struct Message<'a> {
    /// This is the most urgent of its notices. A test has none.
    notice: Option<Notice>,
    text: String,
    news: &'a [News],
}

impl<'a> Message<'a> {
    pub fn about(news: &'a [News]) -> Self {
        let mut by_urgency: Vec<_> = news.iter().collect();
        by_urgency.sort_by_key(|news| news.notice);
        Self {
            notice: by_urgency.first().map(|news| news.notice),
            text: text_of(&by_urgency),
            news,
        }
    }

    pub fn test() -> Self {
        let text = format!(
            "probe-runner on {}\nThis is a test. Alerts will arrive here.",
            host()
        );
        Self {
            notice: None,
            text,
            news: &[],
        }
    }

    pub fn body(&self, service: Service, chat_id: Option<&str>) -> String {
        let text = &self.text;
        let payload = match service {
            Service::Ntfy => return text.clone(),
            Service::Json => self.own_payload(),
            Service::Slack => json!({ "text": escaped_for_slack(text), "mrkdwn": false }),
            Service::Feishu => {
                json!({ "msg_type": "text", "content": { "text": without_mentions(text) } })
            }
            Service::Wecom => {
                json!({ "msgtype": "text", "text": { "content": without_mentions(text) } })
            }
            Service::Telegram => match chat_id {
                Some(chat_id) => json!({ "chat_id": chat_id, "text": text }),
                None => json!({ "text": text }),
            },
        };
        payload.to_string()
    }

    fn own_payload(&self) -> Value {
        let event = self.notice.map_or(json!("test"), |notice| json!(notice));
        let probes: Vec<_> = self.news.iter().map(own_payload_of).collect();
        json!({ "event": event, "host": host(), "text": self.text, "probes": probes })
    }
}

fn own_payload_of(news: &News) -> Value {
    json!({
        "event": news.notice,
        "probe": news.record.probe,
        "since": Time(news.outage.since),
        "record": news.record,
    })
}

fn text_of(by_urgency: &[&News]) -> String {
    let mut lines: Vec<_> = by_urgency.iter().map(|news| line_of(news)).collect();
    lines.extend(by_urgency.first().and_then(|news| next_step(news)));
    // Long lists share the room, so that every probe is named for as long as possible.
    let room = (LONGEST_TEXT / (by_urgency.len() + 1)).clamp(SHORTEST_LINE, LONGEST_LINE);
    let mut text = format!("probe-runner on {}", host());
    for (index, line) in lines.iter().enumerate() {
        if text.len() + room.min(line.len()) + ROOM_FOR_COUNT > LONGEST_TEXT {
            if index < by_urgency.len() {
                let _ = write!(text, "\nand {} more", by_urgency.len() - index);
            }
            break;
        }
        text.push('\n');
        text.push_str(cut::first_bytes(line, room));
    }
    text
}

fn line_of(news: &News) -> String {
    if news.notice == Notice::Recovery {
        return news.headline();
    }
    format!(
        "{}: {}: {}",
        news.headline(),
        news.record.reason,
        plain(&news.record.summary)
    )
}

fn next_step(news: &News) -> Option<String> {
    if news.notice == Notice::Recovery {
        return None;
    }
    let advice = news.record.advice.as_deref()?.lines().next()?;
    Some(format!("Next: {}", plain(advice)))
}

/// In Slack, angle brackets make links and mentions such as `<!channel>`.
fn escaped_for_slack(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// Feishu and WeCom read mentions in angle brackets too, and have no escape.
fn without_mentions(text: &str) -> String {
    text.replace('<', "‹")
}

fn host() -> String {
    plain(
        &nix::unistd::gethostname()
            .unwrap_or_default()
            .to_string_lossy(),
    )
}

pub fn content_type(service: Service) -> &'static str {
    if service == Service::Ntfy {
        "text/plain; charset=utf-8"
    } else {
        "application/json"
    }
}

pub fn service_at(url: &Url) -> Service {
    match url.host_str().unwrap_or_default() {
        "hooks.slack.com" => Service::Slack,
        "open.feishu.cn" | "open.larksuite.com" => Service::Feishu,
        "qyapi.weixin.qq.com" => Service::Wecom,
        "api.telegram.org" => Service::Telegram,
        "ntfy.sh" => Service::Ntfy,
        _ => Service::Json,
    }
}

/// Feishu and WeCom refuse a message with HTTP 200 and a code in the body.
pub fn refusal_in(body: &str) -> Option<String> {
    let reply: Value = serde_json::from_str(body).ok()?;
    let is_error = |code: i64| code != 0 && !(200..300).contains(&code);
    let has_error = |field: &str| reply[field].as_i64().is_some_and(is_error);
    let is_refusal = has_error("errcode") || has_error("code") || reply["ok"] == false;
    is_refusal.then(|| cut::first_chars(&reply.to_string(), LONGEST_LINE).to_owned())
}
