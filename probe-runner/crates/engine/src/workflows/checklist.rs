//! `check` and `preflight` share these lines.

use model::checklist::CheckLine;
use model::finding::Failure;
use model::reason::Status;
use probes::net::Destination;
use probes::work::find_program;

use crate::config::Config;
use crate::notify::{Channel, Notifier, Transport};

/// A mistake's first line is its place and cause, and its second quotes the file.
pub fn mistake_line(mistake: &str) -> CheckLine {
    let mut lines = mistake.lines();
    let cause = lines.next().unwrap_or_default();
    CheckLine::new(Status::Unknown, "configuration", cause).advise(lines.next())
}

pub fn mistake_lines(mistakes: &[String]) -> Vec<CheckLine> {
    mistakes
        .iter()
        .map(|mistake| mistake_line(mistake))
        .collect()
}

pub fn notification_lines(notifier: &Notifier, config: &Config) -> Vec<CheckLine> {
    let mut lines = Vec::new();
    for channel in &notifier.channels {
        lines.push(line_of(&channel.label, describe_channel(channel)));
    }
    let is_routed =
        |name: &str| notifier.routes(config.watching(name).map_or(&[], |table| table.tags));
    let unrouted: Vec<_> = config
        .defined_names()
        .map(String::as_str)
        .filter(|name| !is_routed(name))
        .collect();
    if !notifier.channels.is_empty() && !unrouted.is_empty() {
        lines.push(CheckLine::note(
            "routing",
            format!("no channel has a tag of {}", unrouted.join(", ")),
        ));
    }
    for (name, monitor) in &notifier.monitors {
        let described = monitor.as_ref().map(describe_route).map_err(Clone::clone);
        lines.push(line_of(&format!("ping_url of {name}"), described));
    }
    lines
}

pub fn line_of(check: &str, found: Result<String, Failure>) -> CheckLine {
    match found {
        Ok(detail) => CheckLine::new(Status::Ok, check, detail),
        Err(mistake) => {
            CheckLine::new(Status::Unknown, check, &mistake.summary).advise(mistake.advice.as_ref())
        }
    }
}

fn describe_channel(channel: &Channel) -> Result<String, Failure> {
    let described = match &channel.transport {
        Ok(Transport::Command(launch)) => find_program(launch),
        Ok(Transport::Webhook(webhook)) => Ok(describe_route(&webhook.destination)),
        Err(mistake) => Err(mistake.clone()),
    }?;
    match &channel.doubt {
        Some(doubt) => Err(Failure::config(doubt)),
        None => Ok(described),
    }
}

/// The address is a secret, host and all.
fn describe_route(destination: &Destination) -> String {
    format!(
        "{}, proxy {}",
        destination.url.scheme(),
        destination.display_proxy()
    )
}
