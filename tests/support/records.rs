//! These read the records that a sandbox's runs leave, and give it a past.

use std::fs;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::json::text;
use super::repository::ROOT;
use super::sandbox::Sandbox;

impl Sandbox {
    /// Runs `line` for its one record, and checks that the exit code is the record's.
    #[track_caller]
    pub fn record(&self, line: &str) -> Value {
        let finished = self.run(&format!("--format json {line}"));
        let record = finished.json();
        let code = match record["status"].as_str() {
            Some("ok") => 0,
            Some("degraded") => 1,
            Some("failing") => 2,
            Some("unknown") => 3,
            _ => panic!("no known status in {finished:?}"),
        };
        finished.exits(code);
        record
    }

    /// Runs `line` for its one record, which must have this reason.
    #[track_caller]
    pub fn expect(&self, line: &str, reason: &str) -> Value {
        let record = self.record(line);
        assert_eq!(record["reason"], reason, "{line}: {record:#}");
        record
    }

    /// The newest record comes first.
    pub fn history(&self) -> Vec<Value> {
        self.run("history --limit 0 --format json")
            .exits(0)
            .json_lines()
    }

    pub fn last_record(&self) -> Value {
        self.history().remove(0)
    }

    /// The reason of the oldest record comes first.
    pub fn reasons(&self) -> Vec<String> {
        self.history()
            .iter()
            .rev()
            .map(|record| text(&record["reason"]).to_owned())
            .collect()
    }

    pub fn count_records_of(&self, probe: &str) -> usize {
        self.history()
            .iter()
            .filter(|record| record["probe"] == probe)
            .count()
    }

    pub fn state(&self) -> PathBuf {
        self.path(".local/state/probe-runner")
    }

    pub fn database(&self) -> Connection {
        Connection::open(self.state().join("history.db")).unwrap()
    }

    /// Gives the first value that a query of the database returns.
    pub fn query_text(&self, query: &str) -> String {
        let database = self.database();
        database.query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// Says whether any file in the state folder holds this text.
    pub fn has_stored(&self, needle: &str) -> bool {
        let mut grep = self.program("grep");
        grep.args(["-rqaF", "--", needle]).arg(self.state());
        self.spawn(&mut grep).finish().code == 0
    }

    pub fn import(&self, lines: impl IntoIterator<Item = String>) {
        self.write("past.jsonl", lines.into_iter().collect::<String>());
        self.run("history --import past.jsonl").exits(0);
    }

    /// Copies in the state folder that a released version left in `tests/fixtures`.
    pub fn restore(&self, fixture: &str) {
        fs::create_dir_all(self.state()).unwrap();
        let source = format!("{ROOT}/tests/fixtures/{fixture}/state/.");
        let mut copy = self.program("cp");
        copy.args(["-R", &source]).arg(self.state());
        self.spawn(&mut copy).finish().exits(0);
    }
}

pub fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_mins(minutes)
}

/// Makes a line for [`Sandbox::import`]. The run's age is also in its id and is its duration.
pub fn past_run(probe: &str, reason: &str, minutes: i64) -> String {
    let record = json!({
        "schema": 1,
        "id": format!("{probe}-{minutes}"),
        "probe": probe,
        "kind": "command",
        "reason": reason,
        "started_at": minutes_ago(minutes),
        "duration_ms": minutes,
    });
    format!("{record}\n")
}
