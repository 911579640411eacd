//! `${VAR}` is filled in here. What is filled in is a secret, unless it is a host or its name is harmless.

use std::collections::BTreeMap;
use std::ops::Range;

use model::finding::Failure;
use model::redact::find;
use model::variables::{Reference, Variables};
use serde_json::Value;

use super::resolver::Resolver;

/// In a body, this is sent as `${`.
const ESCAPED_OPENING: &str = "$${";

impl Resolver<'_> {
    pub fn expand(&mut self, text: &str) -> Result<String, Failure> {
        Variables::expand(text, |reference| self.secret_value(&reference))
    }

    /// Fills in a table of variables or headers.
    pub fn expand_table(
        &mut self,
        table: &BTreeMap<String, String>,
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
    pub fn expand_body(&mut self, body: &str) -> Result<String, Failure> {
        let is_json = body.trim_start().starts_with(['{', '[']);
        let mut pieces = Vec::new();
        let mut earlier_quotes = 0;
        for piece in body.split(ESCAPED_OPENING) {
            let expanded = Variables::expand(piece, |reference| {
                let value = self.secret_value(&reference)?;
                let quotes = earlier_quotes + count_quotes(reference.preceded_by);
                let is_in_string = is_json && quotes % 2 == 1;
                Ok(if is_in_string {
                    escape_for_json(value)
                } else {
                    value
                })
            })?;
            earlier_quotes += count_quotes(&expanded);
            pieces.push(expanded);
        }
        let body = pieces.join("${");
        self.redactor.extend(find::in_text(&body));
        Ok(body)
    }

    pub(super) fn expand_json(&mut self, value: &mut Value) -> Result<(), Failure> {
        match value {
            Value::String(text) => *text = self.expand_body(text)?,
            Value::Array(items) => {
                for item in items {
                    self.expand_json(item)?;
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.expand_json(field)?;
                }
            }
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
                let overlap = place.start.max(hidden.start)..place.end.min(hidden.end);
                let secret = address.get(overlap).unwrap_or_default();
                // What follows a `#` is not sent.
                self.redactor
                    .extend(secret.trim().trim_end_matches('/').split('#'));
                self.redactor.extend(find::parts_of_address(secret));
            }
        }
        Ok(address)
    }

    /// A command gets no `${VAR}` filled in, since anybody can read a command line. This says so if it has one that
    /// no shell will fill in either.
    pub fn unfilled_variable(
        &self,
        command: &[String],
        env: &BTreeMap<String, String>,
    ) -> Option<String> {
        let mut is_script = false;
        for word in command {
            for name in names_in(word) {
                let is_in_file = self.variables().in_file(name).is_some();
                let is_exported = env.contains_key(name) || std::env::var_os(name).is_some();
                if is_script && is_in_file && !is_exported {
                    return Some(format!(
                        "the shell does not get {name} from the env_file: {}",
                        how_to_pass(name)
                    ));
                }
                // Other programs have formats of their own, such as dpkg's `${Status}`.
                let is_variable = is_in_file || is_exported || !name.contains(char::is_lowercase);
                if !is_script && is_variable {
                    return Some(format!(
                        "${{{name}}} reaches the command as written: {}",
                        how_to_pass(name)
                    ));
                }
            }
            is_script = introduces_script(word);
        }
        None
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
        !find::is_harmless(reference.name) && self.variables().get(reference.name).is_some()
    }

    fn value(&self, reference: &Reference) -> Result<String, Failure> {
        let default = reference.default.map(str::to_owned);
        let value = self.variables().get(reference.name).or(default);
        value.ok_or_else(|| unset(reference.name, self.variables()))
    }
}

/// A setting that is shown or stored as it is has no place for a secret.
pub fn refuse_variables(key: &str, text: &str) -> Result<(), Failure> {
    let Some(name) = names_in(text).next() else {
        return Ok(());
    };
    Err(
        Failure::config(format!("${{{name}}} is not filled in for `{key}`"))
            .advise("Write the value itself."),
    )
}

pub(super) fn unset(name: &str, variables: &Variables) -> Failure {
    let Some(file) = &variables.file else {
        return Failure::config(format!("the variable {name} is not set in the environment")).advise(
            "Set it. Cron does not read your shell's profile, so for cron put it in a file and name that as env_file.",
        );
    };
    let file = file.display();
    Failure::config(format!(
        "the variable {name} is not set in {file} or the environment"
    ))
    .advise(format!("Add it to {file}."))
}

fn how_to_pass(name: &str) -> String {
    format!("set env.{name} = \"${{{name}}}\", and have the command read it from there")
}

/// A shell takes its script after `-c`, which may end a cluster such as `-ec`.
fn introduces_script(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    Variables::references(text)
        .filter(Reference::names_a_variable)
        .map(|reference| reference.name)
}

/// Gives the user and password, and all that follows the port. Text that is no address is hidden whole.
fn hidden_parts(address: &str) -> Vec<Range<usize>> {
    let Some((scheme, rest)) = address.split_once("://") else {
        let whole = 0..address.len();
        return vec![whole];
    };
    let start = scheme.len() + "://".len();
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let credentials = start..start + authority.rfind('@').unwrap_or(0);
    let after_port = start + authority.len()..address.len();
    vec![credentials, after_port]
}

fn escape_for_json(text: String) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn count_quotes(json: &str) -> usize {
    json.replace("\\\\", "")
        .replace("\\\"", "")
        .matches('"')
        .count()
}
