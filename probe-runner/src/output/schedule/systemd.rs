//! systemd gets a service and a timer for each entry.

use anyhow::Result;
use model::policy::calendar::Calendar;
use model::text::human;

use super::command::ScheduledCommand;

pub fn service(command: &ScheduledCommand) -> String {
    let cost = command.cost();
    let command_line = command_line(command.words());
    format!(
        "# {cost}
[Unit]
Description=probe-runner health probes

[Service]
Type=oneshot
ExecStart={command_line}
SuccessExitStatus=1
"
    )
}

pub fn timer(command: &ScheduledCommand) -> Result<String> {
    let every = human::duration(command.entry.every);
    let when = match command.calendar_or_plain_timer()? {
        Some(calendar) if !command.may_use_plain_timer() => {
            format!("OnCalendar={}\nPersistent=true", times(calendar))
        }
        _ => {
            let seconds = command.entry.every.as_secs();
            format!("OnActiveSec=1min\nOnUnitActiveSec={seconds}s")
        }
    };
    Ok(format!(
        "[Unit]
Description=probe-runner every {every}

[Timer]
{when}
AccuracySec=1s

[Install]
WantedBy=timers.target
"
    ))
}

/// Each word is in quotes, and the colon before the first turns off $ expansion.
pub(super) fn command_line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| escape(word)).collect();
    format!("\":{}\"", words.join("\" \""))
}

fn escape(word: &str) -> String {
    word.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('%', "%%")
}

fn times(calendar: Calendar) -> String {
    match calendar {
        Calendar::EveryMinutes(minutes) => format!("*:00/{minutes}"),
        Calendar::EveryHours { hours, minute } => format!("00/{hours}:{minute:02}"),
        Calendar::Daily { hour, minute } => format!("{hour:02}:{minute:02}"),
        Calendar::Mondays { hour, minute } => format!("Mon {hour:02}:{minute:02}"),
    }
}
