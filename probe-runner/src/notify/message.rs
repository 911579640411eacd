//! One message for everything that is due, in the shape that each service takes.

use model::policy::alerts::{Notice, Outage};
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use model::time::{self, Time};
use probes::net::Destination;
use serde_json::{Value, json};
use url::Url;
use warden::clock;

use crate::config::Service;

/// In bytes. WeCom takes 2,048, which is the least of the services.
const LONGEST_TEXT: usize = 2000;
const LONGEST_LINE: usize = 400;

pub struct Item {
    pub notice: Notice,
    pub outage: Outage,
    pub record: Record,
}

impl Item {
    pub fn headline(&self) -> String {
        let (name, since) = (
            plain(&self.record.probe),
            clock::local_text(self.outage.since),
        );
        let lasted = human::duration(time::between(self.outage.since, self.record.started_at.0));
        match self.notice {
            Notice::Alert => format!(
                "{} {name} since {since}",
                self.record.status.name().to_uppercase()
            ),
            Notice::Reminder => format!(
                "STILL {} {name} since {since}",
                self.record.status.name().to_uppercase()
            ),
            Notice::Recovery if self.outage.told_at.is_none() => {
                format!(
                    "RECOVERED {name} after failing for {lasted} from {since}; that alert never got through"
                )
            }
            Notice::Recovery => format!("RECOVERED {name} after {lasted}"),
        }
    }
}

pub struct Message<'a> {
    event: Value,
    text: String,
    items: &'a [Item],
}

impl<'a> Message<'a> {
    pub fn about(items: &'a [Item]) -> Self {
        let mut sorted: Vec<_> = items.iter().collect();
        sorted.sort_by_key(|item| item.notice);
        let describe = |item: &&Item| match item.notice {
            Notice::Recovery => item.headline(),
            _ => format!(
                "{}: {}: {}",
                item.headline(),
                item.record.reason,
                plain(&item.record.summary)
            ),
        };
        // Long lists share the room, so that every probe is named for as long as possible.
        let room = (LONGEST_TEXT / (items.len() + 1)).clamp(70, LONGEST_LINE);
        let advice = sorted
            .first()
            .filter(|item| item.notice != Notice::Recovery)
            .and_then(|item| item.record.advice.as_deref()?.lines().next());
        let mut text = format!("probe-runner on {}", host());
        for (index, line) in sorted
            .iter()
            .map(describe)
            .chain(advice.map(|advice| format!("Next: {}", plain(advice))))
            .enumerate()
        {
            if text.len() + room.min(line.len()) + 30 > LONGEST_TEXT {
                text += &if index < items.len() {
                    format!("\nand {} more", items.len() - index)
                } else {
                    String::new()
                };
                break;
            }
            text += &format!("\n{}", &line[..line.floor_char_boundary(room)]);
        }
        Self {
            event: json!(sorted.first().map(|item| item.notice)),
            text,
            items,
        }
    }

    pub fn test() -> Self {
        Self {
            event: "test".into(),
            text: format!(
                "probe-runner on {}\nThis is a test. Alerts will arrive here.",
                host()
            ),
            items: &[],
        }
    }

    pub fn headers(&self, service: Service) -> Vec<(String, String)> {
        let kind = if service == Service::Ntfy {
            "text/plain; charset=utf-8"
        } else {
            "application/json"
        };
        vec![("content-type".to_owned(), kind.to_owned())]
    }

    pub fn body(&self, service: Service, chat_id: Option<&str>) -> String {
        let text = &self.text;
        // In Slack, angle brackets make links and mentions such as <!channel>.
        let escaped = || {
            text.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
        };
        // Feishu and WeCom read mentions in angle brackets too, and have no escape.
        let defused = || text.replace('<', "‹");
        let item = |item: &Item| json!({ "event": item.notice, "probe": item.record.probe, "since": Time(item.outage.since), "record": item.record });
        match service {
            Service::Ntfy => return text.clone(),
            Service::Json => json!({ "event": self.event, "host": host(), "text": text, "probes": self.items.iter().map(item).collect::<Vec<_>>() }),
            Service::Slack => json!({ "text": escaped(), "mrkdwn": false }),
            Service::Feishu => json!({ "msg_type": "text", "content": { "text": defused() } }),
            Service::Wecom => json!({ "msgtype": "text", "text": { "content": defused() } }),
            Service::Telegram => chat_id.map_or(json!({ "text": text }), |chat_id| json!({ "chat_id": chat_id, "text": text })),
        }
        .to_string()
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
    let has_code = |field: &str| {
        reply[field]
            .as_i64()
            .is_some_and(|code| code != 0 && !(200..300).contains(&code))
    };
    (has_code("errcode") || has_code("code") || reply["ok"] == false)
        .then(|| reply.to_string().chars().take(LONGEST_LINE).collect())
}

/// Uptime Kuma takes the result in the query. Healthchecks, and most others, take a failure at `/fail`.
pub fn ping(destination: &Destination, record: &Record) -> Destination {
    let (mut url, is_up) = (destination.url.clone(), record.reason.succeeded());
    if url.path().contains("/api/push/") {
        let (status, took) = (
            if is_up { "up" } else { "down" },
            record.duration_ms.to_string(),
        );
        url.query_pairs_mut().clear().extend_pairs([
            ("status", status),
            ("msg", record.reason.name()),
            ("ping", &took),
        ]);
    } else if !is_up {
        url.set_path(&format!("{}/fail", url.path().trim_end_matches('/')));
    }
    Destination {
        url,
        ..destination.clone()
    }
}

fn host() -> String {
    plain(
        &nix::unistd::gethostname()
            .unwrap_or_default()
            .to_string_lossy(),
    )
}
