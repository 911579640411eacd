//! `hermes config set` saves a list as a string, which Hermes then does not read as a list.

use model::redact::{Redactor, find};
use serde_json::Value;

use super::flaw::Flaw;

pub fn flaws(config_yaml: &Value) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    search(config_yaml, "", &mut flaws);
    flaws
}

fn search(value: &Value, setting: &str, flaws: &mut Vec<Flaw>) {
    match value {
        Value::Object(fields) => {
            let separator = if setting.is_empty() { "" } else { "." };
            for (name, field) in fields {
                search(field, &format!("{setting}{separator}{name}"), flaws);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                search(item, &format!("{setting}[{index}]"), flaws);
            }
        }
        Value::String(text) => {
            if let Some(list) = parse_list(text) {
                flaws.push(quoted_list(setting, &list));
            }
        }
        _ => {}
    }
}

/// Python prints a list with single quotes.
fn parse_list(text: &str) -> Option<Value> {
    let json = text.replace('\'', "\"");
    serde_json::from_str(&json).ok().filter(Value::is_array)
}

fn quoted_list(setting: &str, list: &Value) -> Flaw {
    // A key inside a string is not among the home's known secrets.
    let mut redactor = Redactor::default();
    redactor.extend(find::in_json("", list));
    let spaced = list.to_string().replace(',', ", ");
    let shown = redactor.text(&spaced);
    let name = setting.rsplit_once('.').map_or(setting, |(_, name)| name);
    Flaw {
        setting: setting.to_owned(),
        problem: "a list was saved as a string, so Hermes does not read it as a list".to_owned(),
        fix: format!("in config.yaml, without the quotes: {name}: {shown}"),
    }
}
