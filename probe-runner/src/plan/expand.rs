//! Filling in `${VAR}`. What is filled in is a secret, unless it is a host or its name is harmless.

use std::ops::Range;

use model::finding::Failure;
use model::redact::find;
use model::variables::{Reference, Variables};
use serde_json::Value;

use super::Planner;

/// In a body, this is sent as `${`.
const ESCAPED_OPENING: &str = "$${";

impl Planner<'_> {
    pub fn expand(&mut self, text: &str) -> Result<String, Failure> {
        Variables::expand(text, |reference| self.secret_value(&reference))
    }

    /// For a table of variables or headers.
    pub(super) fn expand_values<'t>(
        &mut self,
        table: impl IntoIterator<Item = (&'t String, &'t String)>,
    ) -> Result<Vec<(String, String)>, Failure> {
        let mut expanded = Vec::new();
        for (name, value) in table {
            let value = self.expand(value)?;
            self.redactor.extend(find::in_value(name, &value));
            expanded.push((name.clone(), value));
        }
        Ok(expanded)
    }

    /// A value that lands inside a JSON string is escaped, so that it stays one string.
    pub(super) fn expand_body(&mut self, body: &str) -> Result<String, Failure> {
        let is_json = body.trim_start().starts_with(['{', '[']);
        let mut pieces = Vec::<String>::new();
        for piece in body.split(ESCAPED_OPENING) {
            let earlier_quotes: usize = pieces.iter().map(|piece| count_quotes(piece)).sum();
            pieces.push(Variables::expand(piece, |reference| {
                let value = self.secret_value(&reference)?;
                let is_in_string =
                    is_json && (earlier_quotes + count_quotes(reference.preceded_by)) % 2 == 1;
                let quoted = Value::from(value.as_str()).to_string();
                Ok(if is_in_string {
                    quoted[1..quoted.len() - 1].to_owned()
                } else {
                    value
                })
            })?);
        }
        let body = pieces.join("${");
        self.redactor.extend(find::in_text(&body));
        Ok(body)
    }

    pub(super) fn expand_json(&mut self, value: &mut Value) -> Result<(), Failure> {
        match value {
            Value::String(text) => *text = self.expand_body(text)?,
            Value::Array(items) => items
                .iter_mut()
                .try_for_each(|item| self.expand_json(item))?,
            Value::Object(fields) => fields
                .values_mut()
                .try_for_each(|field| self.expand_json(field))?,
            _ => {}
        }
        Ok(())
    }

    /// The scheme, host and port are shown even if a variable held them, since they say what failed.
    pub(super) fn expand_address(&mut self, text: &str) -> Result<String, Failure> {
        let mut secret_places = Vec::new();
        let address = Variables::expand(text, |reference| {
            let value = self.value(&reference)?;
            if self.is_secret(&reference) {
                let start = reference.preceded_by.len();
                secret_places.push(start..start + value.len());
            }
            Ok(value)
        })?;
        for hidden in hidden_parts(&address) {
            for place in &secret_places {
                let overlap = address
                    .get(place.start.max(hidden.start)..place.end.min(hidden.end))
                    .unwrap_or_default();
                // What follows a `#` is not sent.
                self.redactor
                    .extend(overlap.trim().trim_end_matches('/').split('#'));
                self.redactor.extend(find::parts_of_address(overlap));
            }
        }
        Ok(address)
    }

    fn secret_value(&mut self, reference: &Reference) -> Result<String, Failure> {
        let value = self.value(reference)?;
        if self.is_secret(reference) {
            self.redactor.add(&value);
        }
        Ok(value)
    }

    /// A default is written in the configuration for all to see.
    fn is_secret(&self, reference: &Reference) -> bool {
        !find::is_harmless(reference.name) && self.variables.get(reference.name).is_some()
    }

    fn value(&self, reference: &Reference) -> Result<String, Failure> {
        let value = self
            .variables
            .get(reference.name)
            .or(reference.default.map(str::to_owned));
        value.ok_or_else(|| unset(reference.name, &self.variables))
    }

    /// A command gets no `${VAR}` filled in, since anybody can read a command line. This says so if it has one that
    /// no shell will fill in either.
    pub(super) fn unfilled_variable(&self, command: &[String], env: &[&String]) -> Option<String> {
        let is_exported =
            |name: &str| env.iter().any(|set| *set == name) || std::env::var_os(name).is_some();
        let mut is_script = false;
        for word in command {
            for name in names_in(word) {
                let is_in_file = self.variables.in_file(name).is_some();
                // Other programs have formats of their own, such as dpkg's `${Status}`.
                let is_variable =
                    is_in_file || is_exported(name) || !name.contains(char::is_lowercase);
                if is_script && is_in_file && !is_exported(name) {
                    return Some(format!(
                        "the shell does not get {name} from the env_file: {}",
                        how_to_pass(name)
                    ));
                } else if !is_script && is_variable {
                    return Some(format!(
                        "${{{name}}} reaches the command as written: {}",
                        how_to_pass(name)
                    ));
                }
            }
            is_script = word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        }
        None
    }
}

/// For a setting that is shown or stored as it is, where a secret has no place.
pub(super) fn refuse_variables(key: &str, text: &str) -> Result<(), Failure> {
    match names_in(text).next() {
        Some(name) => Err(
            Failure::config(format!("${{{name}}} is not filled in for `{key}`"))
                .advise("Write the value itself."),
        ),
        None => Ok(()),
    }
}

pub(super) fn unset(name: &str, variables: &Variables) -> Failure {
    let finding = |place: &str| {
        Failure::config(format!(
            "the variable {name} is not set in {place}the environment"
        ))
    };
    match &variables.file {
        Some(file) => finding(&format!("{} or ", file.display())).advise(format!("Add it to {}.", file.display())),
        None => finding("").advise(
            "Set it. Cron does not read your shell's profile, so for cron put it in a file and name that as env_file.",
        ),
    }
}

fn how_to_pass(name: &str) -> String {
    format!("set env.{name} = \"${{{name}}}\", and have the command read it from there")
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let references = text
        .split("${")
        .skip(1)
        .filter_map(|rest| rest.split_once('}'));
    let names = references.map(|(reference, _)| {
        reference
            .split_once(":-")
            .map_or(reference, |(name, _)| name)
    });
    names.filter(|name| {
        name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_')
    })
}

/// The user and password, and all that follows the port. Text that is no address is hidden whole.
fn hidden_parts(address: &str) -> [Range<usize>; 2] {
    let Some((scheme, rest)) = address.split_once("://") else {
        return [0..0, 0..address.len()];
    };
    let start = scheme.len() + "://".len();
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    [
        start..start + authority.rfind('@').unwrap_or(0),
        start + authority.len()..address.len(),
    ]
}

fn count_quotes(json: &str) -> usize {
    json.replace("\\\\", "")
        .replace("\\\"", "")
        .matches('"')
        .count()
}
