//! Values, commands and JSON are searched for secrets in every way that we know.

use serde_json::Value;

use super::names::is_secret;
use super::parts::parts_of_secret;
use super::{addresses, assignments};

/// These come between the name of a header and its secret.
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

/// Finds the secrets in the value of a variable, header, parameter or field.
pub fn in_value(name: &str, value: &str) -> Vec<String> {
    let mut secrets = in_text(value);
    if is_secret(name, value) {
        secrets.push(value.trim().to_owned());
        secrets.extend(parts_of_secret(name, value));
    }
    secrets
}

/// Finds the secrets in addresses, connection strings, forms, command lines and JSON.
pub fn in_text(text: &str) -> Vec<String> {
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        return in_json("", &json);
    }
    let words: Vec<_> = text
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']))
        .collect();
    let mut secrets = Vec::new();
    for (index, word) in words.iter().enumerate() {
        secrets.extend(addresses::password_in(word));
        secrets.extend(addresses::tokens_in(word));
        secrets.extend(introduced_by(word, &words[index + 1..]));
    }
    secrets.extend(assignments::secrets_in(text));
    secrets.retain(|secret| !is_for_a_shell(secret));
    secrets.into_iter().map(str::to_owned).collect()
}

pub fn in_command(words: &[impl AsRef<str>]) -> Vec<String> {
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    let mut secrets: Vec<_> = words.iter().flat_map(|word| in_text(word)).collect();
    for pair in words.windows(2) {
        if let Some(secret) = introduced_by(pair[0], &pair[1..]) {
            secrets.push(secret.to_owned());
        }
    }
    secrets
}

pub fn in_json(name: &str, value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => in_value(name, text),
        Value::Array(items) => items.iter().flat_map(|item| in_json(name, item)).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| in_json(name, field))
            .collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

/// A shell fills these in, and what it fills in is found where it is set.
fn is_for_a_shell(value: &str) -> bool {
    let Some(reference) = value.strip_prefix('$') else {
        return false;
    };
    reference.starts_with(['{', '(']) || !reference.contains(char::is_lowercase)
}

/// Reads `--password SECRET`, `-u app:SECRET` and `Authorization: Bearer SECRET`.
fn introduced_by<'a>(word: &str, following: &[&'a str]) -> Option<&'a str> {
    let value = following.iter().copied().find(|next| !is_scheme(next))?;
    if matches!(word, "-u" | "--user") {
        return password_of_user(value);
    }
    let name = word.strip_prefix("--").or_else(|| word.strip_suffix(':'))?;
    let is_its_value = !name.contains('=') && !value.starts_with('-');
    (is_its_value && is_secret(name, value)).then_some(value)
}

fn is_scheme(word: &str) -> bool {
    SCHEMES
        .iter()
        .any(|scheme| word.eq_ignore_ascii_case(scheme))
}

fn password_of_user(user: &str) -> Option<&str> {
    let (_, password) = user.split_once(':')?;
    // Docker's `-u 1000:1000` names a group.
    let is_group = password.parse::<u32>().is_ok();
    (!is_group).then_some(password)
}
