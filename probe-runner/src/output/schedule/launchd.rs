//! launchd gets a property list for each entry.

use std::path::Path;

use anyhow::Result;
use maud::html;
use model::policy::calendar::Calendar;

use super::command::ScheduledCommand;
use crate::output::phrases::join_lines;

const MONDAY: u64 = 1;

pub(super) struct Agent<'a> {
    pub comment: &'a str,
    pub label: &'a str,
    /// These keys say when it runs.
    pub when: &'a str,
    pub log_file: &'a Path,
}

/// The command's output is added to `log_file`.
pub fn property_list(command: &ScheduledCommand, log_file: &Path) -> Result<String> {
    let agent = Agent {
        comment: &command.cost(),
        label: &command.label(),
        when: &when(command)?,
        log_file,
    };
    Ok(agent.property_list(command.words()))
}

impl Agent<'_> {
    pub fn property_list<'w>(&self, words: impl IntoIterator<Item = &'w String>) -> String {
        let Self { comment, when, .. } = self;
        let label = string(self.label);
        let arguments = array(words.into_iter().map(|word| string(word)));
        let log = string(&self.log_file.to_string_lossy());
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {comment} -->
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>ProgramArguments</key>
  {arguments}
  {when}
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
        )
    }
}

fn when(command: &ScheduledCommand) -> Result<String> {
    let Some(calendar) = command.calendar_or_plain_timer()? else {
        return Ok(integer("StartInterval", command.entry.every.as_secs()));
    };
    let times = array(times(calendar));
    Ok(format!("<key>StartCalendarInterval</key>\n  {times}"))
}

/// launchd has no steps, so each time is listed.
fn times(calendar: Calendar) -> Vec<String> {
    match calendar {
        Calendar::EveryMinutes(step) => (0..60)
            .step_by(step as usize)
            .map(|minute| time(&[("Minute", minute)]))
            .collect(),
        Calendar::EveryHours { hours: 1, minute } => vec![time(&[("Minute", minute)])],
        Calendar::EveryHours { hours, minute } => (0..24)
            .step_by(hours as usize)
            .map(|hour| time(&[("Hour", hour), ("Minute", minute)]))
            .collect(),
        Calendar::Daily { hour, minute } => vec![time(&[("Hour", hour), ("Minute", minute)])],
        Calendar::Mondays { hour, minute } => {
            vec![time(&[
                ("Weekday", MONDAY),
                ("Hour", hour),
                ("Minute", minute),
            ])]
        }
    }
}

fn time(fields: &[(&str, u64)]) -> String {
    let fields: String = fields
        .iter()
        .map(|&(key, value)| integer(key, value))
        .collect();
    format!("<dict>{fields}</dict>")
}

fn array(items: impl IntoIterator<Item = String>) -> String {
    let items = join_lines(items.into_iter().map(|item| format!("    {item}")));
    format!("<array>\n{items}  </array>")
}

pub(super) fn integer(key: &str, value: u64) -> String {
    format!("<key>{key}</key><integer>{value}</integer>")
}

fn string(text: &str) -> String {
    html! { string { (text) } }.into_string()
}
