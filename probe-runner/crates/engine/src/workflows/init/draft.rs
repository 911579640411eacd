//! A draft has a table for each thing that was found, and commented examples for what was not.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use probes::kinds;
use probes::net::proxy;
use warden::environment::home;

use super::hermes_cron::FoundJob;
use super::survey::{FoundHeartbeat, FoundKey, FoundProxy, Survey};
use crate::workflows::job_table;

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
# Failed, stuck, dead and falsely successful Hermes jobs. It leaves the alerts to `hermes heal` while that runs.
[probes.hermes-cron]
kind = "hermes-cron"
every = "1h"
"#;

const HERMES_JOBS: &str = "
# `preflight JOB` runs a Hermes job's needs, and triage holds its output to its expect.";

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

# Nobody is told of anything until there is a channel. Slack, Feishu, Telegram and others are known by their addresses.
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
    if survey.has_hermes_jobs() {
        text += HERMES_CRON;
    }
    if survey.has_wechat_container {
        text += WECHAT_BAN;
    }
    for (name, found) in &survey.heartbeats {
        text += &heartbeat(name, found);
    }
    text += &hermes_jobs(survey);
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

fn heartbeat(name: &str, FoundHeartbeat { file, job }: &FoundHeartbeat) -> String {
    let mut lines = vec![
        format!("[probes.{}]", quoted(name)),
        "kind = \"heartbeat\"".to_owned(),
        format!("file = {}", quoted_path(file)),
    ];
    lines.push(match job.as_ref().and_then(|job| job.longest_gap) {
        Some(gap) => format!(
            "max_age = \"{}\" # its job's slots are up to {} apart",
            in_words(gap + time_to_run(gap)),
            in_words(gap)
        ),
        None => "max_age = \"2h\" # a guess: make it a little over the job's interval".to_owned(),
    });
    if let Some(job) = job {
        lines.push(format!("hermes_job = {}", quoted(&job.key)));
        lines.extend(
            job.is_paused
                .then(|| "enabled = false # while its job is paused".to_owned()),
        );
    }
    format!("\n{}\n", lines.join("\n"))
}

/// A run ends some time after its slot.
fn time_to_run(gap: Duration) -> Duration {
    Duration::from_mins(gap.as_secs() / 60 / 4)
        .clamp(Duration::from_mins(15), Duration::from_hours(2))
}

fn in_words(duration: Duration) -> String {
    match (duration.as_secs() / 3600, duration.as_secs() / 60 % 60) {
        (0, minutes) => format!("{minutes}m"),
        (hours, 0) => format!("{hours}h"),
        (hours, minutes) => format!("{hours}h {minutes}m"),
    }
}

fn hermes_jobs(survey: &Survey) -> String {
    let found = survey.hermes.iter().flat_map(|hermes| &hermes.jobs);
    let jobs = found.filter(|job| !is_name_of_probe(&job.key, survey));
    let job_tables: String = jobs.clone().filter_map(table_of).collect();
    if job_tables.is_empty() {
        return String::new();
    }
    let needs = jobs.flat_map(|job| job_table::needs_of(&job.hints));
    let probe_tables: BTreeMap<_, _> = needs
        .filter_map(|need| Some((need.probe, need.table?)))
        .collect();
    let mut text = HERMES_JOBS.to_owned() + &job_tables;
    for table in probe_tables.values() {
        text.extend(["\n", table, "\n"]);
    }
    text
}

/// Probes and jobs share one set of names.
fn is_name_of_probe(name: &str, survey: &Survey) -> bool {
    name == "disk"
        || kinds::of_built_in_probe(name).is_some()
        || survey.heartbeats.contains_key(name)
}

fn table_of(job: &FoundJob) -> Option<String> {
    let needs = job_table::needs_of(&job.hints);
    let probes = needs.iter().map(|need| need.probe.as_str());
    let mut lines = Vec::new();
    lines.extend((!needs.is_empty()).then(|| job_table::needs_line(probes)));
    lines.extend(job_table::refusal_check(&job.hints));
    lines.extend(
        job_table::count_check(&job.hints)
            .map(|check| format!("# {check} # if a count of 0 is a failure")),
    );
    (!lines.is_empty())
        .then(|| format!("\n{}\n{}\n", job_table::heading(&job.key), lines.join("\n")))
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
