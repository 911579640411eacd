//! A part of a secret may be echoed without the rest: one cookie, the token after "Bearer", or one line of a key.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::addresses::{SHORTEST_TOKEN, parts_of_address};
use super::names::{SHORTEST_GUESS, is_setting};

pub fn parts_of_secret(name: &str, value: &str) -> Vec<String> {
    let mut parts = Vec::new();
    if name.to_ascii_lowercase().contains("cookie") {
        parts.extend(cookie_values(value).map(str::to_owned));
    }
    if let Some(path) = path_of_address(value) {
        parts.extend(parts_of_address(path).map(str::to_owned));
    }
    parts.extend(long_items(value).map(str::to_owned));
    parts.extend(credentials_in_header(value));
    parts
}

fn cookie_values(header: &str) -> impl Iterator<Item = &str> {
    header
        .split(';')
        .filter_map(|cookie| cookie.split_once('='))
        .map(|(_, value)| value.trim_matches([' ', '"']))
        .filter(|value| !is_setting(value))
}

/// The path follows the third slash.
fn path_of_address(value: &str) -> Option<&str> {
    if !value.contains("://") {
        return None;
    }
    value.splitn(4, '/').nth(3)
}

fn long_items(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(['\n', ','])
        .map(str::trim)
        .filter(|item| item.len() >= SHORTEST_TOKEN)
}

/// Reads `Bearer TOKEN` and `Basic CREDENTIALS`.
fn credentials_in_header(value: &str) -> Vec<String> {
    let words: Vec<_> = value.split_whitespace().collect();
    let [scheme, token] = words[..] else {
        return Vec::new();
    };
    if token.len() < SHORTEST_GUESS {
        return Vec::new();
    }
    let mut credentials = vec![token.to_owned()];
    if scheme.eq_ignore_ascii_case("basic") {
        credentials.extend(basic_password(token));
    }
    credentials
}

fn basic_password(credentials: &str) -> Option<String> {
    let decoded = BASE64_STANDARD.decode(credentials).ok()?;
    let (_, password) = str::from_utf8(&decoded).ok()?.split_once(':')?;
    Some(password.to_owned())
}
