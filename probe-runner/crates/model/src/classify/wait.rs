//! An error's text may state how long to wait.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use regex::Regex;

/// A longer wait is more likely misread than real.
pub const LONGEST_STATED_WAIT: Duration = Duration::from_hours(31 * 24);

const CUE: &str =
    r"(?:retry|retrying|again|resets?|available|wait)(?: (?:in|after|for))?:? (?:about |~)?";
const AMOUNT: &str = r"([0-9]+(?:\.[0-9]+)?) ?(ms|millisec[a-z]*|sec[a-z]*|min[a-z]*|hours?|hrs?|days?|[smhd]|秒|分钟|小时|天)";

static ONE_AMOUNT: LazyLock<Regex> = LazyLock::new(|| compile(AMOUNT));
static PERIOD: LazyLock<Regex> = LazyLock::new(|| {
    let amounts = format!("(?:{AMOUNT},? ?)+");
    compile(&format!(r"{CUE}{amounts}(?-u:\b)|{amounts}后"))
});
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}[ t][0-9:]{8}) ?(z|[+-][0-9]{2}:?[0-9]{2})")
});

pub fn stated_in(text: &str, now: Timestamp) -> Option<Duration> {
    let text = text.to_ascii_lowercase();
    let wait = period_in(&text).or_else(|| reset_time_in(&text, now))?;
    Some(wait.min(LONGEST_STATED_WAIT))
}

/// There is no wait if the time has passed.
pub fn until(time: Timestamp, now: Timestamp) -> Option<Duration> {
    time.duration_since(now).try_into().ok()
}

/// Reads "retry after 6 seconds", "try again in 9m38.1s" and "请30秒后重试".
fn period_in(text: &str) -> Option<Duration> {
    let period = PERIOD.find(text)?;
    let mut seconds = 0.0;
    for amount in ONE_AMOUNT.captures_iter(period.as_str()) {
        let (_, [number, unit]) = amount.extract();
        seconds += number.parse::<f64>().ok()? * seconds_in(unit);
    }
    Duration::try_from_secs_f64(seconds).ok()
}

fn seconds_in(unit: &str) -> f64 {
    if unit == "ms" || unit.starts_with("milli") {
        return 0.001;
    }
    match unit.chars().next() {
        Some('m' | '分') => 60.0,
        Some('h' | '小') => 3600.0,
        Some('d' | '天') => 86_400.0,
        _ => 1.0,
    }
}

/// Reads a time such as `2026-08-03 23:59:59 +0800` or `2026-08-03T15:59:59Z` in a message that speaks of a reset.
fn reset_time_in(text: &str, now: Timestamp) -> Option<Duration> {
    let after_cue = &text[text.find("reset")?..];
    let (_, [time, offset]) = TIME.captures(after_cue)?.extract();
    let reset = format!("{time}{offset}").parse().ok()?;
    until(reset, now)
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}
