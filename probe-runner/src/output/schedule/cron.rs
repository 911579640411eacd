//! A crontab gets one line for an entry, or several if its names would make that too long.

use anyhow::{Result, bail, ensure};
use model::policy::calendar::Calendar;
use model::text::escape::shell_line;
use model::text::human;

use super::command::ScheduledCommand;
use crate::output::phrases::join_lines;

/// Apple's cron drops the rest of a line.
const LONGEST_LINE: usize = 999;

pub fn crontab(command: &ScheduledCommand) -> Result<String> {
    let Some(calendar) = command.calendar() else {
        bail!(
            "cron cannot run something every {}: choose a divisor of an hour or a day, or --for launchd or systemd",
            human::duration(command.entry.every)
        );
    };
    let words = command.program_and_options.iter().map(String::as_str);
    let start = format!("{} {}", times(calendar), quote(words));
    let lines = lines_with_names(&start, command.names);
    ensure!(
        lines.iter().all(|line| line.len() <= LONGEST_LINE),
        "the paths make a line of over {LONGEST_LINE} characters, which cron would cut"
    );
    Ok(format!("# {}\n{}", command.cost(), join_lines(lines)))
}

fn lines_with_names(start: &str, names: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = start.to_owned();
    for name in names {
        let argument = format!(" {}", quote([name.as_str()]));
        if line.len() + argument.len() > LONGEST_LINE {
            lines.push(line.clone());
            line.truncate(start.len());
        }
        line += &argument;
    }
    lines.push(line);
    lines
}

/// To cron, a bare % ends the command.
fn quote<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shell_line(words).replace('%', "\\%")
}

fn times(calendar: Calendar) -> String {
    match calendar {
        Calendar::EveryMinutes(1) => "* * * * *".to_owned(),
        Calendar::EveryMinutes(minutes) => format!("*/{minutes} * * * *"),
        Calendar::EveryHours { hours: 1, minute } => format!("{minute} * * * *"),
        Calendar::EveryHours { hours, minute } => format!("{minute} */{hours} * * *"),
        Calendar::Daily { hour, minute } => format!("{minute} {hour} * * *"),
        Calendar::Mondays { hour, minute } => format!("{minute} {hour} * * 1"),
    }
}
