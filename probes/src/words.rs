//! Numbers, times and errors as a person reads and writes them.

use std::error::Error;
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

/// An error with its causes, outermost first.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let mut texts: Vec<_> = chain(error).map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ")
}

pub fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// A decimal number, in which commas may group thousands. A decimal comma is not guessed at.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let grouped = text.split('.').next()?.split(',').skip(1).all(|digits| digits.len() == 3);
    text.replace(',', "").parse().ok().filter(|value: &f64| grouped && value.is_finite())
}

/// Text without case, spaces or punctuation, for loose comparison.
pub fn letters(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The lower-case words of `rate_limit`, `RateLimit` or "rate limit". Each letter outside ASCII is a word.
pub fn of_name(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let mut words = Vec::<String>::new();
    for (index, letter) in letters.iter().enumerate().filter(|(_, letter)| letter.is_alphanumeric()) {
        let previous = index.checked_sub(1).map_or(' ', |index| letters[index]);
        let next = letters.get(index + 1).copied().unwrap_or(' ');
        let starts_a_hump =
            letter.is_ascii_uppercase() && (!previous.is_ascii_uppercase() || next.is_ascii_lowercase());
        let continues = previous.is_ascii_alphanumeric() && letter.is_ascii() && !starts_a_hump;
        match words.last_mut() {
            Some(word) if continues => word.push(letter.to_ascii_lowercase()),
            _ => words.push(letter.to_ascii_lowercase().to_string()),
        }
    }
    words
}

fn one_decimal(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_keep_two_units_at_most() {
        let cases = [(7, "7ms"), (1900, "1.9s"), (2004, "2s"), (90_002, "90s"), (300_000, "5m"), (5_400_000, "1h30m")];
        for (milliseconds, text) in cases {
            assert_eq!(super::milliseconds(milliseconds), text);
        }
    }

    #[test]
    fn counts_are_rounded() {
        assert_eq!([999, 80_000, 14_796, 999_999].map(super::count), ["999", "80k", "14.8k", "1M"]);
    }
}
