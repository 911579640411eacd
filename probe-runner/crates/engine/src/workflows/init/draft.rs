//! A draft has a table for each thing that was found, and commented examples for what was not.

use std::path::Path;

use probes::net::proxy;
use warden::environment::home;

use super::survey::{FoundKey, FoundProxy, Survey};

const TITLE: &str = "# probe-runner. After a change, run `probe-runner check --cron`.\n";

const EXAMPLE_ENV_FILE: &str = r#"
# Cron does not read your shell's profile, so keep keys in a file of NAME=value lines.
# env_file = ".env"
"#;

const HERMES_PROVIDER: &str = r#"
# Hermes's own provider, model and key, at the size that its jobs send. Some coding plans forbid other clients.
[probes.large-context]
kind = "llm"
size = "auto"
every = "1h"
"#;

const EXAMPLE_PROVIDER: &str = r#"
# A large request to your provider. Fill this in and remove the leading marks.
# [providers.main]
# base_url = "https://api.example.com/v1"
# model = "MODEL"
# api_key_env = "MY_API_KEY"
#
# [probes.large-context]
# kind = "llm"
# every = "1h"
"#;

const HERMES_CRON: &str = r#"
# Failed, stuck, dead and falsely successful Hermes jobs.
[probes.hermes-cron]
kind = "hermes-cron"
every = "1h"
"#;

const WECHAT_BAN: &str = r#"
# Each run is one request to WeChat, so run it by hand or as a job's `needs` rather than often.
[probes.wechat-ban]
kind = "wechat-ban"
container = "we-mp-rss"
every = "24h"
"#;

const FOR_ANY_MACHINE: &str = r#"
# Any command can be a probe. `expect` catches one that exits 0 without doing its work.
[probes.disk]
kind = "command"
command = "df -Pk . | awk 'NR == 2 { print \"free_mb=\" int($4 / 1024) }'"
expect = { min = { 'free_mb=(\d+)' = 200 } }

# One message for each outage. Slack, Feishu, WeCom, Telegram and ntfy are known by their addresses.
# [[notify]]
# webhook = "${ALERT_URL}"
"#;

pub fn draft(survey: &Survey) -> String {
    let mut text = TITLE.to_owned();
    text += &env_file(survey);
    if let Some(found) = &survey.proxy {
        text += &proxy_setting(found);
    }
    text += &provider(survey);
    if survey.hermes.as_ref().is_some_and(|hermes| hermes.has_jobs) {
        text += HERMES_CRON;
    }
    if survey.has_wechat_container {
        text += WECHAT_BAN;
    }
    for (name, file) in &survey.heartbeats {
        text += &heartbeat(name, file);
    }
    text + FOR_ANY_MACHINE
}

fn env_file(survey: &Survey) -> String {
    let hermes = survey.hermes.as_ref();
    let Some(file) = hermes.and_then(|hermes| hermes.env_file.as_deref()) else {
        return EXAMPLE_ENV_FILE.to_owned();
    };
    let file = quoted_path(file);
    format!(
        "
# Keys are looked up here, since cron does not read your shell's profile.
env_file = {file}
"
    )
}

fn proxy_setting(found: &FoundProxy) -> String {
    let variable = found.variable;
    if proxy::credentials(&found.address).is_some() {
        return format!(
            r#"
# {variable} holds a password, so it is not copied here. For cron, put it in the env_file.
proxy = "env"
"#
        );
    }
    if found.has_exceptions {
        return format!(
            r#"
# Cron sees neither {variable} nor no_proxy, so put both in the env_file.
proxy = "env"
"#
        );
    }
    let address = quoted(found.address.as_str().trim_end_matches('/'));
    format!(
        "
# From {variable}, which cron would not see.
proxy = {address}
"
    )
}

fn provider(survey: &Survey) -> String {
    let hermes = survey.hermes.as_ref();
    if hermes.is_some_and(|hermes| hermes.has_provider) {
        return HERMES_PROVIDER.to_owned();
    }
    let Some(FoundKey { provider, .. }) = survey.keys.first() else {
        return EXAMPLE_PROVIDER.to_owned();
    };
    let tables: String = survey.keys.iter().map(provider_table).collect();
    format!(
        r#"
# These keys are set. Name a model and remove the leading marks.
{tables}# [probes.large-context]
# kind = "llm"
# provider = "{provider}"
# every = "1h"
"#
    )
}

fn provider_table(FoundKey { provider, variable }: &FoundKey) -> String {
    format!(
        r#"# [providers.{provider}]
# model = "MODEL"
# api_key_env = "{variable}"
#
"#
    )
}

fn heartbeat(name: &str, file: &Path) -> String {
    let name = quoted(name);
    let file = quoted_path(file);
    format!(
        r#"
[probes.{name}]
kind = "heartbeat"
file = {file}
max_age = "2h"    # a little over the job's interval
"#
    )
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn quoted_path(path: &Path) -> String {
    let short = match path.strip_prefix(home()) {
        Ok(within_home) => &Path::new("~").join(within_home),
        Err(_) => path,
    };
    quoted(&short.to_string_lossy())
}
