//! This reads the time that a script wrote.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::date_command::{self, WallTime};

/// Clocks on a shared folder differ by less than this. More suggests a wrong zone.
pub const LONGEST_LEAD: Duration = Duration::from_mins(5);
const EPOCH_SECONDS_DIGITS: usize = 10;
const EPOCH_MILLISECONDS_DIGITS: usize = 13;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TimeError {
    #[error("{0:?} is not epoch seconds or milliseconds, ISO 8601, or what `date` prints")]
    Unreadable(String),
    #[error("{0:?} has no time of day")]
    NoTimeOfDay(String),
    #[error("the zone {} is not the local one, and its name alone is ambiguous", .0.to_uppercase())]
    ForeignZone(String),
}

/// A time with no offset is in `local`. In the hour that repeats when summer time ends, the one nearer to `hint` wins.
pub fn parse(text: &str, local: &TimeZone, hint: Timestamp) -> Result<Timestamp, TimeError> {
    let unreadable = || TimeError::Unreadable(text.to_owned());
    if is_number(text) {
        return since_epoch(text).ok_or_else(unreadable);
    }
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    if !text.contains([':', 'T', '时']) {
        return Err(TimeError::NoTimeOfDay(text.to_owned()));
    }
    let wall_time = match text.parse() {
        Ok(civil) => WallTime { civil, zone: None },
        Err(_) => date_command::parse(text).ok_or_else(unreadable)?,
    };
    match wall_time.zone.as_deref().and_then(offset_named) {
        Some(offset) => offset
            .to_timestamp(wall_time.civil)
            .map_err(|_| unreadable()),
        None => in_local_zone(wall_time, local, hint),
    }
}

fn is_number(text: &str) -> bool {
    let digits = text.replacen('.', "", 1);
    digits.bytes().all(|digit| digit.is_ascii_digit())
}

/// The count of digits before the point tells seconds from milliseconds.
fn since_epoch(number: &str) -> Option<Timestamp> {
    let count: f64 = number.parse().ok()?;
    let milliseconds = match number.find('.').unwrap_or(number.len()) {
        EPOCH_SECONDS_DIGITS => count * 1000.0,
        EPOCH_MILLISECONDS_DIGITS => count,
        _ => return None,
    };
    Timestamp::from_millisecond(milliseconds as i64).ok()
}

/// Many zones share an abbreviation, so only the local zone's own is accepted.
fn in_local_zone(
    wall_time: WallTime,
    local: &TimeZone,
    hint: Timestamp,
) -> Result<Timestamp, TimeError> {
    let ambiguous = local.to_ambiguous_timestamp(wall_time.civil);
    let readings = [ambiguous.earlier(), ambiguous.later()];
    let zone = wall_time.zone.as_deref();
    readings
        .into_iter()
        .flatten()
        .filter(|time| zone.is_none_or(|zone| is_called(local, *time, zone)))
        .min_by_key(|time| time.duration_since(hint).abs())
        .ok_or_else(|| TimeError::ForeignZone(wall_time.zone.unwrap_or_default()))
}

fn is_called(zone: &TimeZone, time: Timestamp, abbreviation: &str) -> bool {
    let offset = zone.to_offset_info(time);
    offset.abbreviation().eq_ignore_ascii_case(abbreviation)
}

/// Reads a name for UTC, or an offset such as `+08`, `+0800` or `-05:00`.
fn offset_named(zone: &str) -> Option<Offset> {
    if matches!(zone, "utc" | "gmt" | "z") {
        return Some(Offset::UTC);
    }
    let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
    let number = i32::from(digits.parse::<u16>().ok()?);
    let minutes = match digits.len() {
        2 => number * 60,
        4 => number / 100 * 60 + number % 100,
        _ => return None,
    };
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    Offset::from_seconds(sign * minutes * 60).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn in_shanghai(text: &str) -> Result<i64, TimeError> {
        let shanghai = TimeZone::posix("CST-8").unwrap();
        parse(text, &shanghai, Timestamp::UNIX_EPOCH).map(Timestamp::as_second)
    }

    #[test]
    fn one_moment_is_read_in_every_spelling() {
        for text in [
            "1798874441",
            "1798874441.912",
            "1798874441000",
            "2027-01-02T07:20:41Z",
            "2027-01-02T15:20:41+08:00",
            "2027-01-02 15:20:41",
            "2027-01-02T15:20:41.5",
            "2027-01-02 15:20:41 +0800",
            "2027-01-02 07:20:41 UTC",
            "2027/01/02 15:20:41",
            "20270102T072041Z",
            "Sat Jan  2 15:20:41 CST 2027",
            "Sat Jan  2 07:20:41 UTC 2027",
            "Sat 02 Jan 2027 03:20:41 PM CST",
            "Sat  2 Jan 07:20:41 GMT 2027",
            "Sat, 02 Jan 2027 02:20:41 -0500",
            "Sat Jan  2 15:20:41 +08 2027",
            "2027年 1月 2日 星期六 15时20分41秒 CST",
            "2027年 01月 02日 星期六 15:20:41 CST",
        ] {
            assert_eq!(in_shanghai(text), Ok(1_798_874_441), "{text}");
        }
    }

    #[test]
    fn ambiguous_times_are_refused() {
        for text in [
            "01/02/2027 15:20",
            "2027-01-02",
            "202701021520",
            "Sat Jan  2 02:20:41 EST 2027",
            "done",
            "15:20:41",
            ".",
        ] {
            assert!(in_shanghai(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn what_date_prints_reads_back(
            second in 1_000_000_000..4_000_000_000i64,
            format in prop::sample::select(vec!["%a %b %e %H:%M:%S %Z %Y", "%a %d %b %Y %I:%M:%S %p %Z", "%F %T", "%FT%T%:z"]),
        ) {
            let time = Timestamp::from_second(second).unwrap();
            let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
            let printed = time.to_zoned_datetime(zone.clone()).strftime(format).to_string();
            prop_assert_eq!(parse(&printed, &zone, time), Ok(time));
        }

        #[test]
        fn no_text_panics(text in "(Jan|PM|9999|99|0|-|\\+|:|T| |年|时|\\.|\\PC){0,14}") {
            prop_assert!(in_shanghai(&text).is_err() || text.contains(|digit: char| digit.is_ascii_digit()));
        }
    }
}
