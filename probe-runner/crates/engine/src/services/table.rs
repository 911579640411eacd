//! This is the table of services.

use serde_json::Value;
use url::Url;

use super::payloads::{self, Account, Content, Post};

pub struct Service {
    pub name: &'static str,
    pub is_at: fn(&Url) -> bool,
    /// This is in bytes, and leaves room for what `posts` adds.
    pub longest_text: usize,
    /// These secret keys of its table mean something to it.
    pub keys: &'static [&'static str],
    pub lacks: fn(&Account, &Url) -> Option<&'static str>,
    pub tracks_incidents: bool,
    pub posts: fn(&Content, &Account) -> Vec<Post>,
    pub is_refusal: fn(&str) -> bool,
}

/// Any other receiver has taken a message if its status says so, whatever its body is.
pub const JSON: Service = Service {
    name: "json",
    is_at: |_| false,
    longest_text: 2000,
    keys: &[],
    lacks: |_, _| None,
    tracks_incidents: false,
    posts: payloads::own,
    is_refusal: |_| false,
};

pub const SERVICES: &[Service] = &[
    JSON,
    Service {
        name: "slack",
        is_at: |url| {
            is_under(url, &["hooks.slack.com", "hooks.slack-gov.com"])
                || (is_at_discord(url) && url.path().ends_with("/slack"))
        },
        posts: payloads::slack,
        is_refusal: is_not_ok,
        ..JSON
    },
    Service {
        name: "discord",
        is_at: is_at_discord,
        longest_text: 1980,
        posts: payloads::discord,
        ..JSON
    },
    Service {
        name: "teams",
        is_at: |url| is_under(url, &["api.powerplatform.com", "webhook.office.com"]),
        posts: payloads::teams,
        // A connector says this inside a 200. A workflow says nothing.
        is_refusal: |body| {
            body.contains("Microsoft Teams endpoint returned HTTP error")
                || body.contains("Webhook message delivery failed")
        },
        ..JSON
    },
    Service {
        name: "pagerduty",
        is_at: |url| is_under(url, &["events.pagerduty.com", "events.eu.pagerduty.com"]),
        keys: &["routing_key"],
        lacks: |account, _| {
            account
                .routing_key
                .is_none()
                .then_some("PagerDuty needs a routing_key")
        },
        tracks_incidents: true,
        posts: payloads::pagerduty,
        ..JSON
    },
    Service {
        name: "telegram",
        is_at: |url| is_under(url, &["api.telegram.org"]),
        lacks: |account, url| {
            let has_chat =
                account.chat_id.is_some() || url.query_pairs().any(|(name, _)| name == "chat_id");
            (!has_chat).then_some("Telegram needs a chat_id")
        },
        posts: payloads::telegram,
        is_refusal: is_not_ok,
        ..JSON
    },
    Service {
        name: "feishu",
        is_at: |url| is_under(url, &["open.feishu.cn", "open.larksuite.com"]),
        keys: &["secret"],
        posts: payloads::feishu,
        is_refusal: |body| has_error_in(body, "code") || has_error_in(body, "StatusCode"),
        ..JSON
    },
    Service {
        name: "wecom",
        is_at: |url| is_under(url, &["qyapi.weixin.qq.com"]),
        posts: payloads::wecom,
        is_refusal: |body| has_error_in(body, "errcode"),
        ..JSON
    },
    Service {
        name: "dingtalk",
        is_at: |url| is_under(url, &["oapi.dingtalk.com"]),
        keys: &["secret"],
        posts: payloads::dingtalk,
        is_refusal: |body| has_error_in(body, "errcode"),
        ..JSON
    },
    Service {
        name: "ntfy",
        is_at: |url| is_under(url, &["ntfy.sh"]),
        posts: payloads::ntfy,
        ..JSON
    },
];

fn is_at_discord(url: &Url) -> bool {
    is_under(url, &["discord.com", "discordapp.com"])
}

fn is_under(url: &Url, domains: &[&str]) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_whole = |prefix: &str| prefix.is_empty() || prefix.ends_with('.');
    domains
        .iter()
        .any(|domain| host.strip_suffix(domain).is_some_and(is_whole))
}

fn is_not_ok(body: &str) -> bool {
    field_of(body, "ok") == false
}

fn has_error_in(body: &str, field: &str) -> bool {
    field_of(body, field).as_i64().is_some_and(|code| code != 0)
}

fn field_of(body: &str, field: &str) -> Value {
    serde_json::from_str::<Value>(body).unwrap_or_default()[field].clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_service_is_known_by_its_address() {
        for (address, expected) in [
            ("hooks.slack.com/services/T/B/x", Some("slack")),
            ("discord.com/api/webhooks/1/x", Some("discord")),
            (
                "canary.discordapp.com/api/webhooks/1/x/slack",
                Some("slack"),
            ),
            (
                "a1.b2.environment.api.powerplatform.com:443/powerautomate",
                Some("teams"),
            ),
            ("contoso.webhook.office.com/webhookb2/x", Some("teams")),
            ("events.eu.pagerduty.com/v2/enqueue", Some("pagerduty")),
            ("api.telegram.org/botx/sendMessage", Some("telegram")),
            ("open.larksuite.com/open-apis/bot/v2/hook/x", Some("feishu")),
            (
                "qyapi.weixin.qq.com/cgi-bin/webhook/send?key=x",
                Some("wecom"),
            ),
            (
                "oapi.dingtalk.com/robot/send?access_token=x",
                Some("dingtalk"),
            ),
            ("ntfy.sh/topic", Some("ntfy")),
            ("notdiscord.com/api", None),
        ] {
            let url = Url::parse(&format!("https://{address}")).unwrap();
            let found = SERVICES.iter().find(|service| (service.is_at)(&url));
            assert_eq!(found.map(|service| service.name), expected, "{address}");
        }
    }
}
