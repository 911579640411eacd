//! Tests build a small home in a temporary folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use model::sleep_log::SleepLog;
use model::time;
use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::error::Error;
use crate::home::Home;
use crate::rules::JobRules;
use crate::snapshot::Snapshot;

/// No system gives out a pid this high.
pub const DEAD_PID: i32 = 2_000_000_000;

pub const COMPLETED: TestRun = TestRun {
    status: "completed",
    error: "",
    minutes_ago: 1,
    has_living_owner: true,
};
pub const RUNNING: TestRun = TestRun {
    status: "running",
    ..COMPLETED
};
pub const STUCK: TestRun = RUNNING.minutes_ago(600);
pub const ZOMBIE: TestRun = TestRun {
    has_living_owner: false,
    ..RUNNING
};
pub const OF_UNKNOWN_STATUS: TestRun = TestRun {
    status: "handed_off",
    ..COMPLETED
};
pub const RATE_LIMITED: TestRun = TestRun::failed("RuntimeError: HTTP 429: slow down");
pub const BAD_KEY: TestRun = TestRun::failed("RuntimeError: HTTP 401: invalid key");
pub const SCRIPT_TIMED_OUT: TestRun = TestRun::failed("Script timed out after 3s: /x.py");

#[derive(Clone, Copy, Debug)]
pub struct TestRun {
    status: &'static str,
    error: &'static str,
    minutes_ago: i64,
    has_living_owner: bool,
}

impl TestRun {
    pub const fn failed(error: &'static str) -> Self {
        Self {
            status: "failed",
            error,
            ..COMPLETED
        }
    }

    pub const fn minutes_ago(self, minutes_ago: i64) -> Self {
        Self {
            minutes_ago,
            ..self
        }
    }

    fn pid(self) -> i32 {
        if self.has_living_owner {
            own_pid()
        } else {
            DEAD_PID
        }
    }
}

pub struct TestHome {
    folder: TempDir,
    pub rules: BTreeMap<String, JobRules>,
}

impl TestHome {
    pub fn with_jobs(jobs: &[Value]) -> Self {
        let home = Self {
            folder: TempDir::new().unwrap(),
            rules: BTreeMap::new(),
        };
        home.write("cron/jobs.json", &json!({ "jobs": jobs }).to_string());
        let schema = "CREATE TABLE executions (id, job_id, status, pid, process_started_at, \
            claimed_at, started_at, finished_at, error)";
        home.ledger().execute(schema, []).unwrap();
        home
    }

    /// The one job has the id `a`, and these other fields.
    pub fn with_job(mut fields: Value, runs: &[TestRun]) -> Self {
        fields["id"] = "a".into();
        let home = Self::with_jobs(&[fields]);
        for run in runs {
            home.add_run("a", *run);
        }
        home
    }

    /// Returns the moment at which the run started and, if it has ended, finished.
    pub fn add_run(&self, job_id: &str, run: TestRun) -> Timestamp {
        let at = minutes_ago(run.minutes_ago);
        let started = at.to_string();
        let finished = (run.status != RUNNING.status).then_some(&started);
        let insert = "INSERT INTO executions \
            VALUES (hex(randomblob(16)), ?, ?, ?, NULL, ?, NULL, ?, ?)";
        let values = (job_id, run.status, run.pid(), &started, finished, run.error);
        self.ledger().execute(insert, values).unwrap();
        at
    }

    pub fn add_output(&self, job_id: &str, at: Timestamp, response: &str) {
        let name = at.strftime("%Y-%m-%d_%H-%M-%S.md");
        let text = format!("# Cron Job\n\n## Prompt\n\ngo\n\n## Response\n\n{response}\n");
        self.write(&format!("cron/output/{job_id}/{name}"), &text);
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn home(&self) -> Home {
        Home::chosen(Some(self.folder.path()), None)
    }

    pub fn try_snapshot(&self) -> Result<Snapshot, Error> {
        Snapshot::take(
            &self.home(),
            time::DAY,
            self.rules.clone(),
            SleepLog::default(),
        )
    }

    pub fn snapshot(&self) -> Snapshot {
        self.try_snapshot().unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn ledger(&self) -> Connection {
        let connection = Connection::open(self.path("cron/executions.db")).unwrap();
        connection
            .pragma_update(None, "synchronous", "OFF")
            .unwrap();
        connection
    }
}

pub fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_mins(minutes)
}

pub fn own_pid() -> i32 {
    std::process::id().cast_signed()
}
