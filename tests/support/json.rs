//! These take JSON apart, and fail the test where its shape is not the expected one.

use serde_json::Value;

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else {
        panic!("{value} is not text");
    };
    text
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    let Some(number) = value.as_u64() else {
        panic!("{value} is not a whole number");
    };
    number
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    let Some(items) = value.as_array() else {
        panic!("{value} is not a list");
    };
    items
}

/// Gives one field of each item in a list.
#[track_caller]
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| text(&item[field])).collect()
}

pub fn parse_lines(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
pub fn assert_mentions(value: &Value, part: &str) {
    assert!(text(value).contains(part), "no {part:?} in {value}");
}
