//! Each folder in `tests/fixtures` holds a store that a released version wrote, and what it
//! printed.

use std::fs;

use model::policy::incidents::Ledger;
use serde_json::{Value, json};

use crate::support::{Sandbox, name_case, parse_lines, read_from_repository, repository_path};

fn assert_opens_whole(fixture: &str) {
    name_case(fixture);
    let read = |name: &str| read_from_repository(&format!("tests/fixtures/{fixture}/{name}"));
    let sandbox = Sandbox::with_config(&read("config.toml"));
    sandbox.restore(fixture);
    for (line, file) in [
        ("history --limit 0 --format json", "history.jsonl"),
        ("breaker log --format json", "breaker-log.jsonl"),
    ] {
        let printed = sandbox.run(line).exits(0).json_lines();
        assert_eq!(printed, parse_lines(&read(file)));
    }
    sandbox.run("run -- true").exits(0).never_says("warning");
}

#[test]
fn every_released_format_opens_whole() {
    for entry in fs::read_dir(repository_path("tests/fixtures")).unwrap() {
        assert_opens_whole(entry.unwrap().file_name().to_str().unwrap());
    }
}

/// A ledger that is not understood is dropped without a word, and its incidents would be told again.
#[test]
fn a_stored_ledger_is_understood_whole() {
    let sandbox = Sandbox::new();
    sandbox.restore("format-4");
    let stored: Value = sandbox
        .query_text("SELECT json FROM state WHERE topic = 'ledger'")
        .parse()
        .unwrap();
    let ledger: Ledger = serde_json::from_value(stored["ledger"].clone()).unwrap();
    assert!(!ledger.is_calm());
    assert_eq!(json!(ledger), stored["ledger"]);
}
