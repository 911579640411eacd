//! This reads a crontab as cron does.

/// Gives the command in a line: the five time fields go, and `\%` becomes `%`.
pub fn cron_command(line: &str) -> String {
    let has_bare_percent = line.replace("\\%", "").contains('%');
    assert!(!has_bare_percent, "cron would cut this line: {line}");
    let command = line.splitn(6, ' ').last().unwrap();
    command.replace("\\%", "%")
}
