//! The `date` command orders its fields by locale, so each is recognised by its own shape.

use jiff::civil::{Date, DateTime, Time};
use regex::{Captures, Regex};

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const WEEKDAYS: [&str; 9] = [
    "mon", "tue", "wed", "thu", "fri", "sat", "sun", "星期", "周",
];
const CLOCK: &str = r"(?:^|[ T])([0-9]{1,2})[:时]([0-9]{2})(?:[:分]([0-9]{2})(?:[.,][0-9]+|秒)?)?";
const YEAR_FIRST_DATE: &str = r"([0-9]{4})[-/年] *([0-9]{1,2})[-/月] *([0-9]{1,2})日?";
const SEPARATORS: [char; 4] = [' ', ',', '\t', '\u{202f}'];

/// This is what a clock on the wall showed, and the zone that was written beside it, in lower case.
pub struct WallTime {
    pub civil: DateTime,
    pub zone: Option<String>,
}

pub fn parse(text: &str) -> Option<WallTime> {
    let clock = find(CLOCK, text)?;
    let mut fields = Fields::at(&clock)?;
    let mut rest = text.replacen(&clock[0], " ", 1).to_lowercase();
    if let Some(date) = find(YEAR_FIRST_DATE, &rest) {
        fields.year = date[1].parse().ok();
        fields.month = date[2].parse().ok();
        fields.day = date[3].parse().ok();
        rest = rest.replacen(&date[0], " ", 1);
    }
    for word in rest.split(SEPARATORS).filter(|word| !word.is_empty()) {
        fields.add(Word::parse(word)?)?;
    }
    fields.into_wall_time()
}

fn find<'a>(pattern: &str, text: &'a str) -> Option<Captures<'a>> {
    let pattern = Regex::new(pattern).expect("our own patterns are valid");
    pattern.captures(text)
}

#[derive(Clone, Copy)]
enum Word<'a> {
    BeforeNoon,
    AfterNoon,
    Weekday,
    Year(i16),
    Month(i8),
    Day(i8),
    Zone(&'a str),
}

impl<'a> Word<'a> {
    fn parse(word: &'a str) -> Option<Self> {
        if matches!(word, "am" | "上午") {
            return Some(Self::BeforeNoon);
        }
        if matches!(word, "pm" | "下午") {
            return Some(Self::AfterNoon);
        }
        if WEEKDAYS.iter().any(|name| word.starts_with(name)) {
            return Some(Self::Weekday);
        }
        for (name, number) in MONTHS.into_iter().zip(1..) {
            if word.starts_with(name) {
                return Some(Self::Month(number));
            }
        }
        if !word.starts_with(|first: char| first.is_ascii_digit()) {
            return Some(Self::Zone(word));
        }
        if word.len() == 4 {
            word.parse().ok().map(Self::Year)
        } else {
            word.parse().ok().map(Self::Day)
        }
    }
}

#[derive(Default)]
struct Fields {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    hour: i8,
    minute: i8,
    second: i8,
    zone: Option<String>,
}

impl Fields {
    fn at(clock: &Captures) -> Option<Self> {
        let second = match clock.get(3) {
            Some(digits) => digits.as_str().parse().ok()?,
            None => 0,
        };
        Some(Self {
            hour: clock[1].parse().ok()?,
            minute: clock[2].parse().ok()?,
            second,
            ..Self::default()
        })
    }

    /// Fails on a field that is given twice, since the text is then ambiguous.
    fn add(&mut self, word: Word) -> Option<()> {
        match word {
            Word::BeforeNoon => self.hour %= 12,
            Word::AfterNoon => self.hour = self.hour % 12 + 12,
            Word::Weekday => {}
            Word::Year(year) => set_once(&mut self.year, year)?,
            Word::Month(month) => set_once(&mut self.month, month)?,
            Word::Day(day) => set_once(&mut self.day, day)?,
            Word::Zone(zone) => set_once(&mut self.zone, zone.to_owned())?,
        }
        Some(())
    }

    fn into_wall_time(self) -> Option<WallTime> {
        let date = Date::new(self.year?, self.month?, self.day?).ok()?;
        let time = Time::new(self.hour, self.minute, self.second, 0).ok()?;
        Some(WallTime {
            civil: date.to_datetime(time),
            zone: self.zone,
        })
    }
}

fn set_once<T>(field: &mut Option<T>, value: T) -> Option<()> {
    if field.is_some() {
        return None;
    }
    *field = Some(value);
    Some(())
}
