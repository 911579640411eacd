//! Reading the time that a script wrote.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use regex::Regex;

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// A time with no offset is in `local`. In the hour that repeats when summer time ends, the one nearer to `hint` wins.
pub fn parse(text: &str, local: &TimeZone, hint: Timestamp) -> Result<Timestamp, String> {
    let unreadable = || {
        format!("{text:?} is not epoch seconds or milliseconds, ISO 8601, or what `date` prints")
    };
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if [whole, fraction]
        .iter()
        .all(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))
    {
        let scale = match whole.len() {
            10 => 1000.0,
            13 => 1.0,
            _ => return Err(unreadable()),
        };
        return text
            .parse::<f64>()
            .ok()
            .and_then(|time| Timestamp::from_millisecond((time * scale) as i64).ok())
            .ok_or_else(unreadable);
    }
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    if !text.contains([':', 'T', '时']) {
        return Err(format!("{text:?} has no time of day"));
    }
    let (civil, zone) = text
        .parse()
        .ok()
        .map(|civil| (civil, None))
        .or_else(|| as_date_prints(text))
        .ok_or_else(unreadable)?;
    if let Some(offset) = zone.as_deref().and_then(offset_named) {
        return offset.to_timestamp(civil).map_err(|_| unreadable());
    }
    let ambiguous = local.to_ambiguous_timestamp(civil);
    let candidates = [ambiguous.earlier(), ambiguous.later()]
        .into_iter()
        .flatten();
    let named_so = |time: &Timestamp| {
        zone.as_ref().is_none_or(|zone| {
            local
                .to_offset_info(*time)
                .abbreviation()
                .eq_ignore_ascii_case(zone)
        })
    };
    candidates
        .filter(named_so)
        .min_by_key(|time| time.duration_since(hint).abs())
        .ok_or_else(|| {
            format!(
                "the zone {} is not the local one, and its name alone is ambiguous",
                zone.unwrap_or_default().to_uppercase()
            )
        })
}

/// `date` orders its fields by locale, so each is recognised by its own shape. Returns the time and its zone.
fn as_date_prints(text: &str) -> Option<(DateTime, Option<String>)> {
    let clock =
        Regex::new(r"(?:^|[ T])([0-9]{1,2})[:时]([0-9]{2})(?:[:分]([0-9]{2})(?:[.,][0-9]+|秒)?)?")
            .ok()?
            .captures(text)?;
    let field = |index| {
        clock
            .get(index)
            .map_or(Some(0), |digits| digits.as_str().parse::<i8>().ok())
    };
    let (mut hour, minute, second) = (field(1)?, field(2)?, field(3)?);
    let rest = text.replacen(&clock[0], " ", 1).to_lowercase();
    let year_first = Regex::new(r"([0-9]{4})[-/年] *([0-9]{1,2})[-/月] *([0-9]{1,2})日?")
        .ok()?
        .captures(&rest);
    let (mut year, mut month, mut day, mut zone) = (None, None, None, None);
    if let Some(date) = &year_first {
        (year, month, day) = (
            date[1].parse().ok(),
            date[2].parse().ok(),
            date[3].parse().ok(),
        );
    }
    let rest = year_first
        .as_ref()
        .map_or(rest.clone(), |date| rest.replacen(&date[0], " ", 1));
    for word in rest
        .split([' ', ',', '\t', '\u{202f}'])
        .filter(|word| !word.is_empty())
    {
        let is_new = match (
            word,
            MONTHS.iter().position(|month| word.starts_with(month)),
        ) {
            ("am" | "pm" | "上午" | "下午", _) => {
                hour = hour % 12
                    + if matches!(word, "pm" | "下午") {
                        12
                    } else {
                        0
                    };
                true
            }
            _ if WEEKDAYS
                .iter()
                .chain(&["星期", "周"])
                .any(|weekday| word.starts_with(weekday)) =>
            {
                true
            }
            (_, Some(index)) => month.replace(index as i8 + 1).is_none(),
            _ if word.starts_with(|first: char| first.is_ascii_digit()) && word.len() == 4 => {
                year.replace(word.parse().ok()?).is_none()
            }
            _ if word.starts_with(|first: char| first.is_ascii_digit()) => {
                day.replace(word.parse().ok()?).is_none()
            }
            _ => zone.replace(word.to_owned()).is_none(),
        };
        is_new.then_some(())?;
    }
    Some((
        DateTime::new(year?, month?, day?, hour, minute, second, 0).ok()?,
        zone,
    ))
}

fn offset_named(zone: &str) -> Option<Offset> {
    if matches!(zone, "utc" | "gmt" | "z") {
        return Some(Offset::UTC);
    }
    let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
    let hhmm = format!("{digits:0<4}")
        .parse::<u16>()
        .ok()
        .filter(|_| matches!(digits.len(), 2 | 4))
        .map(i32::from)?;
    Offset::from_seconds(
        (hhmm / 100 * 3600 + hhmm % 100 * 60) * if zone.starts_with('-') { -1 } else { 1 },
    )
    .ok()
}

/// Clocks on a shared folder differ by less than this. More suggests a wrong zone.
pub const LONGEST_LEAD: std::time::Duration = std::time::Duration::from_secs(300);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn in_shanghai(text: &str) -> Result<i64, String> {
        parse(
            text,
            &TimeZone::posix("CST-8").unwrap(),
            Timestamp::UNIX_EPOCH,
        )
        .map(Timestamp::as_second)
    }

    #[test]
    fn one_moment_in_every_spelling() {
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
            let (time, zone) = (Timestamp::from_second(second).unwrap(), TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
            prop_assert_eq!(parse(&time.to_zoned_datetime(zone.clone()).strftime(format).to_string(), &zone, time), Ok(time));
        }

        #[test]
        fn no_text_panics(text in "(Jan|PM|9999|99|0|-|\\+|:|T| |年|时|\\.|\\PC){0,14}") {
            prop_assert!(in_shanghai(&text).is_err() || text.contains(|digit: char| digit.is_ascii_digit()));
        }
    }
}
