//! Signals have names, which are read and written as GNU `timeout` does.

use std::ops::RangeInclusive;

use nix::sys::signal::Signal;

use super::platform::HIGHEST_SIGNAL;

const FIRST_REAL_TIME_SIGNAL: i32 = 34;
/// A shell reports death by a signal as this plus its number.
const SHELL_STATUS_BASE: i32 = 128;
/// Each system has only some of these.
const RARE_FATAL_SIGNALS: [&str; 11] = [
    "USR1", "USR2", "VTALRM", "PROF", "XCPU", "PWR", "IO", "ABRT", "TRAP", "SYS", "STKFLT",
];

/// Gives a name such as `TERM`, or the number of a signal that has none.
pub fn signal_name(signal: i32) -> String {
    match Signal::try_from(signal) {
        Ok(named) => named.as_str().trim_start_matches("SIG").to_owned(),
        Err(_) => signal.to_string(),
    }
}

/// Reads `TERM`, `sigterm`, `15`, `143` or `RTMIN+1`.
pub fn signal_number(text: &str) -> Option<i32> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        let number = i32::from(text.parse::<u8>().ok()?) % SHELL_STATUS_BASE;
        return (number <= HIGHEST_SIGNAL).then_some(number);
    }
    let upper = text.to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    if let Some(offset) = name.strip_prefix("RTMIN") {
        return real_time_signal(FIRST_REAL_TIME_SIGNAL, offset);
    }
    if let Some(offset) = name.strip_prefix("RTMAX") {
        return real_time_signal(HIGHEST_SIGNAL, offset);
    }
    let usual_name = match name {
        "EXIT" => return Some(0),
        "IOT" => "ABRT",
        "CLD" => "CHLD",
        "POLL" => "IO",
        name => name,
    };
    let signal: Signal = format!("SIG{usual_name}").parse().ok()?;
    Some(signal as i32)
}

/// Yields the signals that would end us if we did not handle them, apart from the usual requests to stop and faults in
/// our code.
pub fn rare_fatal_signals() -> impl Iterator<Item = i32> {
    let named = RARE_FATAL_SIGNALS.into_iter().filter_map(signal_number);
    named.chain(real_time_signals())
}

/// On macOS the range is empty.
fn real_time_signals() -> RangeInclusive<i32> {
    RangeInclusive::new(FIRST_REAL_TIME_SIGNAL, HIGHEST_SIGNAL)
}

fn real_time_signal(base: i32, offset: &str) -> Option<i32> {
    let offset: i8 = if offset.is_empty() {
        0
    } else {
        offset.parse().ok()?
    };
    let number = base + i32::from(offset);
    real_time_signals().contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_is_read_by_name_number_or_shell_status() {
        for (text, number) in [
            ("TERM", Some(libc::SIGTERM)),
            ("sigterm", Some(libc::SIGTERM)),
            ("15", Some(libc::SIGTERM)),
            ("143", Some(libc::SIGTERM)),
            ("IOT", Some(libc::SIGABRT)),
            ("EXIT", Some(0)),
            ("100", None),
            ("RTMIN-1", None),
            ("RTMAX+1", None),
            ("NONSENSE", None),
        ] {
            assert_eq!(signal_number(text), number, "{text}");
        }
    }
}
