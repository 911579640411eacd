//! Durations and counts are written as a person reads them.

use std::time::Duration;

pub fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().round() as u64;
    let pair = |large: u64, large_unit, small: u64, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match duration.as_millis() {
        milliseconds @ 0..1000 => format!("{milliseconds}ms"),
        1000..10_000 => format!("{}s", one_decimal(duration.as_secs_f64())),
        _ if seconds < 120 => format!("{seconds}s"),
        _ if seconds < 3600 => pair(seconds / 60, "m", seconds % 60, "s"),
        _ if seconds < 48 * 3600 => pair(seconds / 3600, "h", seconds / 60 % 60, "m"),
        _ => pair(seconds / 86_400, "d", seconds / 3600 % 24, "h"),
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
    let ending = match (count, noun.ends_with('s')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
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
