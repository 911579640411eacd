//! Several renderers put rates, names and lines in the same way.

use std::fmt::Display;

use model::policy::summary::Percentiles;
use model::text::human;
use serde::Serialize;
use serde_json::json;

/// This stands where there is no value.
pub const NO_VALUE: &str = "-";

const MOST_NAMES: usize = 12;
/// Without this, a share such as 0.29 would be rounded down from just below itself.
const ROUNDING_ERROR: f64 = 1e-9;

pub fn or_no_value(value: Option<impl Display>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => NO_VALUE.to_owned(),
    }
}

/// The share is rounded down, so that 100% means no failure.
pub fn percent(share: Option<f64>) -> String {
    let Some(share) = share else {
        return NO_VALUE.to_owned();
    };
    let thousandths = (share * 1000.0 + ROUNDING_ERROR).floor();
    format!("{}%", thousandths / 10.0)
}

pub fn spread(percentiles: Option<Percentiles>) -> String {
    match percentiles {
        Some(Percentiles { p50, p95, p99 }) => [p50, p95, p99].map(human::milliseconds).join(" / "),
        None => NO_VALUE.to_owned(),
    }
}

/// Lists the first few names, and counts the rest.
pub fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter().map(String::as_str);
    let first: Vec<_> = names.by_ref().take(MOST_NAMES).collect();
    let listed = first.join(", ");
    match names.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// Every line gets a newline, the last included.
pub fn join_lines(lines: impl IntoIterator<Item = String>) -> String {
    let mut text = String::new();
    for line in lines {
        text.push_str(&line);
        text.push('\n');
    }
    text
}

pub fn json_lines(values: &[impl Serialize]) -> String {
    join_lines(values.iter().map(|value| json!(value).to_string()))
}

/// Sets the sections apart with blank lines, and leaves out those that are empty.
pub fn join_sections(sections: impl IntoIterator<Item = String>) -> String {
    let sections = sections.into_iter().filter(|section| !section.is_empty());
    sections.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_is_rounded_down() {
        let cases = [(1.0, "100%"), (0.9999, "99.9%"), (0.29, "29%"), (0.0, "0%")];
        for (share, text) in cases {
            assert_eq!(percent(Some(share)), text);
        }
    }
}
