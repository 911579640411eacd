//! Durations and counts are written as a person reads them.

use std::time::Duration;

struct Unit {
    seconds: u64,
    symbol: char,
}

const SECOND: Unit = Unit {
    seconds: 1,
    symbol: 's',
};
const MINUTE: Unit = Unit {
    seconds: 60,
    symbol: 'm',
};
const HOUR: Unit = Unit {
    seconds: 3600,
    symbol: 'h',
};
const DAY: Unit = Unit {
    seconds: 86_400,
    symbol: 'd',
};

pub fn duration(duration: Duration) -> String {
    if duration < Duration::from_secs(1) {
        return format!("{}ms", duration.as_millis());
    }
    if duration < Duration::from_secs(10) {
        return format!("{}s", one_decimal(duration.as_secs_f64()));
    }
    let seconds = nearest_second(duration);
    if seconds < 2 * MINUTE.seconds {
        format!("{seconds}s")
    } else if seconds < HOUR.seconds {
        in_two_units(seconds, &MINUTE, &SECOND)
    } else if seconds < 2 * DAY.seconds {
        in_two_units(seconds, &HOUR, &MINUTE)
    } else {
        in_two_units(seconds, &DAY, &HOUR)
    }
}

fn nearest_second(duration: Duration) -> u64 {
    duration
        .saturating_add(Duration::from_millis(500))
        .as_secs()
}

fn in_two_units(seconds: u64, large: &Unit, small: &Unit) -> String {
    let whole = seconds / large.seconds;
    let rest = seconds % large.seconds / small.seconds;
    if rest == 0 {
        format!("{whole}{}", large.symbol)
    } else {
        format!("{whole}{}{rest}{}", large.symbol, small.symbol)
    }
}

pub fn milliseconds(milliseconds: u64) -> String {
    duration(Duration::from_millis(milliseconds))
}

pub fn count(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => format!("{}k", one_decimal(count as f64 / 1e3)),
        _ => format!("{}M", one_decimal(count as f64 / 1e6)),
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with('s') {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

fn one_decimal(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_keep_two_units_at_most() {
        let cases = [
            (7, "7ms"),
            (1900, "1.9s"),
            (2004, "2s"),
            (90_002, "90s"),
            (300_000, "5m"),
            (5_400_000, "1h30m"),
        ];
        for (milliseconds, text) in cases {
            assert_eq!(super::milliseconds(milliseconds), text);
        }
    }

    #[test]
    fn counts_are_rounded() {
        assert_eq!(
            [999, 80_000, 14_796, 999_999].map(super::count),
            ["999", "80k", "14.8k", "1M"]
        );
    }
}
