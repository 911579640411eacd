//! An address may hold a password before its host, and tokens after it.

use super::names::SHORTEST_GUESS;

/// A part of an address that is this long, and mixes letters with digits or capitals, is a token.
pub const SHORTEST_TOKEN: usize = 16;

/// Gives the parts of a secret path or query that may be echoed by themselves.
pub fn parts_of_address(address: &str) -> impl Iterator<Item = &str> {
    let without_names = address
        .split(['/', '?', '&', '#'])
        .map(|part| part.split_once('=').map_or(part, |(_, value)| value));
    without_names
        .chain(address.split('?'))
        .filter(|part| part.len() >= SHORTEST_GUESS)
}

/// Reads `postgres://app:PASSWORD@db`, `app:PASSWORD@tcp(db)` and `https://TOKEN@host`. People leave `/`, `#` and
/// `@` unescaped in these, so no URL parser would do.
pub fn password_in(word: &str) -> Option<&str> {
    let after_scheme = word.split_once("://").map(|(_, rest)| rest);
    let (credentials, host) = after_scheme.unwrap_or(word).rsplit_once('@')?;
    let Some((user, password)) = credentials.split_once(':') else {
        let could_be_secret = is_token(credentials) || word.starts_with("redis");
        let is_secret = after_scheme.is_some() && could_be_secret && !credentials.contains('/');
        return is_secret.then_some(credentials);
    };
    let is_path = user.contains('/') || (word.contains("http") && is_port_and_path(password));
    let is_image_digest = host.starts_with("sha256:");
    if is_path || is_image_digest || user == "mailto" {
        return None;
    }
    Some(password)
}

fn is_port_and_path(text: &str) -> bool {
    text.split_once('/')
        .is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}

pub fn tokens_in(word: &str) -> impl Iterator<Item = &str> {
    after_host(word)
        .unwrap_or_default()
        .split(['/', '?', '&', '=', '#'])
        .filter(|part| is_token(part))
}

fn after_host(word: &str) -> Option<&str> {
    let (_, after_scheme) = word.split_once("://")?;
    let (_, rest) = after_scheme.split_once(['/', '?'])?;
    Some(rest)
}

/// Words that are joined by hyphens or dots make a name, not a token, unless they are all hexadecimal.
fn is_token(text: &str) -> bool {
    let is_hexadecimal = text
        .chars()
        .all(|letter| letter.is_ascii_hexdigit() || letter == '-');
    text.split(['-', '.']).any(looks_random) || (is_hexadecimal && looks_random(text))
}

fn looks_random(text: &str) -> bool {
    if text.len() < SHORTEST_TOKEN || !text.contains(char::is_alphabetic) {
        return false;
    }
    let capitals = text.matches(char::is_uppercase).count();
    let mixes_cases = (text.len() / 4..text.len() * 3 / 4).contains(&capitals);
    mixes_cases || text.contains(char::is_numeric)
}
