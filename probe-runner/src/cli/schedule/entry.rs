//! One scheduled command, as cron, launchd and systemd each want it written.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use maud::html;
use model::text::escape::shell_line;
use model::text::human;
use model::time::HOUR;
use warden::environment::home;

use super::calendar::Calendar;

/// Apple's cron drops the rest of a line.
const LONGEST_CRON_LINE: usize = 999;

/// The probes that share an interval run as one command, and so alert in one message.
pub struct Entry {
    pub every: Duration,
    /// It is off the hour, when everybody else's jobs hit the same providers.
    pub minute: u64,
    pub command: Vec<String>,
    /// They follow the command, if the user chose probes by name.
    pub names: Vec<String>,
    pub cost: String,
}

impl Entry {
    fn words(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(&self.names)
    }

    /// A timer that counts from the last run stands still while the machine sleeps. That costs little only if the
    /// interval is short.
    fn calendar(&self) -> Result<Option<Calendar>> {
        let calendar = Calendar::of(self.every, self.minute);
        if calendar.is_none() && self.every > HOUR {
            bail!(
                "no calendar repeats every {}, and a plain timer would skip runs while the machine sleeps: write that \
                 as the probes' `every` in whole minutes, or choose a divisor of a day",
                human::duration(self.every)
            );
        }
        Ok(calendar)
    }

    pub fn crontab(&self) -> Result<String> {
        let calendar = Calendar::of(self.every, self.minute).with_context(|| {
            format!(
                "cron cannot run something every {}: choose a divisor of an hour or a day, or --for launchd or systemd",
                human::duration(self.every)
            )
        })?;
        // To cron, a bare % ends the command.
        let quote =
            |words: &[String]| shell_line(words.iter().map(String::as_str)).replace('%', "\\%");
        let start = format!("{} {}", calendar.for_cron(), quote(&self.command));
        let mut lines = vec![start.clone()];
        for name in self.names.chunks(1).map(quote) {
            if lines
                .last()
                .is_some_and(|line| line.len() + 1 + name.len() > LONGEST_CRON_LINE)
            {
                lines.push(start.clone());
            }
            lines
                .last_mut()
                .expect("there is always a line")
                .extend([" ", &name]);
        }
        if lines.iter().any(|line| line.len() > LONGEST_CRON_LINE) {
            bail!(
                "the paths make a line of over {LONGEST_CRON_LINE} characters, which cron would cut"
            );
        }
        Ok(format!("# {}\n{}\n", self.cost, lines.join("\n")))
    }

    pub fn launchd(&self, label: &str) -> Result<String> {
        let string = |text: &str| html! { string { (text) } }.into_string();
        let arguments: String = self
            .words()
            .map(|word| format!("    {}\n", string(word)))
            .collect();
        let log = string(
            &home()
                .join("Library/Logs/probe-runner.log")
                .to_string_lossy(),
        );
        let when = match self.calendar()? {
            Some(calendar) => {
                let key = |(name, value): &(&str, u64)| {
                    format!("<key>{name}</key><integer>{value}</integer>")
                };
                let time = |keys: &Vec<_>| {
                    format!(
                        "    <dict>{}</dict>\n",
                        keys.iter().map(key).collect::<String>()
                    )
                };
                let times: String = calendar.for_launchd().iter().map(time).collect();
                format!("<key>StartCalendarInterval</key>\n  <array>\n{times}  </array>")
            }
            None => format!(
                "<key>StartInterval</key><integer>{}</integer>",
                self.every.as_secs()
            ),
        };
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {} -->
<plist version="1.0">
<dict>
  <key>Label</key>{}
  <key>ProgramArguments</key>
  <array>
{arguments}  </array>
  {when}
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#,
            self.cost,
            string(label),
        ))
    }

    pub fn service(&self) -> String {
        let quote = |word: &String| {
            format!(
                "\"{}\"",
                word.replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('%', "%%")
            )
        };
        // The colon turns off $ expansion.
        let command = self
            .words()
            .map(quote)
            .collect::<Vec<_>>()
            .join(" ")
            .replacen('"', "\":", 1);
        format!(
            "# {}\n[Unit]\nDescription=probe-runner health probes\n\n[Service]\nType=oneshot\nExecStart={command}\nSuccessExitStatus=1\n",
            self.cost
        )
    }

    pub fn timer(&self) -> Result<String> {
        let when = match self.calendar()?.filter(|_| self.every > HOUR) {
            Some(calendar) => format!("OnCalendar={}\nPersistent=true", calendar.for_systemd()),
            None => format!(
                "OnActiveSec=1min\nOnUnitActiveSec={}s",
                self.every.as_secs()
            ),
        };
        Ok(format!(
            "[Unit]\nDescription=probe-runner every {}\n\n[Timer]\n{when}\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n",
            human::duration(self.every)
        ))
    }
}
