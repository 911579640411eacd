//! Each folder in `tests/fixtures` holds a store that a released version wrote, and what it
//! printed.

use std::fs;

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
