use std::path::Path;
use std::time::Duration;

use engine::workflows::schedule::{Entry, EntryProbes};
use insta::assert_snapshot;

use crate::output::schedule::{ScheduledCommand, cron, launchd, systemd};

/// Renders an entry whose path has a character that is special to each scheduler.
fn render<T>(minutes: u64, renderer: impl Fn(&ScheduledCommand) -> T) -> T {
    let entry = Entry {
        every: Duration::from_mins(minutes),
        minute: 7,
        probes: EntryProbes::All,
        monthly_tokens: 2_400_000,
    };
    let words = ["/opt/50% <$HOME>/\"probe-runner\"", "run", "--quiet"];
    renderer(&ScheduledCommand {
        entry: &entry,
        program_and_options: words.map(String::from).into(),
        names: &["large-context".to_owned()],
    })
}

#[test]
fn cron_has_a_line_for_each_calendar() {
    let crontabs =
        [1, 15, 60, 360, 1440, 10_080].map(|minutes| render(minutes, cron::crontab).unwrap());
    assert_snapshot!(crontabs.concat());
}

#[test]
fn launchd_lists_each_time_or_counts_seconds() {
    let property_list = |command: &ScheduledCommand| {
        launchd::property_list(command, Path::new("/logs/probe-runner.log")).unwrap()
    };
    assert_snapshot!(render(480, property_list) + &render(7, property_list));
}

#[test]
fn a_service_takes_its_words_literally() {
    assert_snapshot!(render(60, systemd::service));
}

#[test]
fn only_a_long_timer_follows_the_calendar() {
    let timers = [60, 360, 10_080].map(|minutes| render(minutes, systemd::timer).unwrap());
    assert_snapshot!(timers.join("\n"));
}
