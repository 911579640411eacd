//! This builds a Hermes home with jobs and a past, as Hermes itself would have written it.

use jiff::tz::{TimeZone, offset};
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, params};
use serde_json::{Value, json};
use simulator::Simulator;
use warden::sys::{Kernel, ProcessTable};

use crate::support::{Sandbox, items, minutes_ago, serve_by_model, text, write_hermes_home};

pub const JOBS: &str = ".hermes/cron/jobs.json";
pub const SETTINGS: &str = ".hermes/config.yaml";

pub const RATE_LIMITED: &str = "RuntimeError: HTTP 429: slow down, key sk-ark-secret-key";
pub const HUNG: &str = "TimeoutError: Cron job 'x' idle for 603s (limit 600s) — \
    last activity: waiting for non-streaming API response";

pub const ENV: &str = ".hermes/.env";
pub const LOG: &str = ".hermes/logs/agent.log";
pub const HEARTBEAT: &str = ".hermes/cron/ticker_heartbeat";
pub const TURN: &str = "conversation turn: session=s provider=custom platform=cron";
pub const ANSWERED: &str = "API call #1: model=m provider=custom in=1000 out=5";
pub const TOOL_RAN: &str = "tool terminal completed (0.06s, 45 chars)";
pub const FELL_BACK: &str = "Fallback activated: main-model → d (deepseek)";

const CREATE_LEDGER: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE executions (
        id TEXT PRIMARY KEY, added_later, job_id, pid, process_started_at,
        status, claimed_at, started_at, finished_at, error
    )";

#[derive(Clone, Copy)]
pub enum Execution {
    Completed,
    /// It failed with this error.
    Failed(&'static str),
    /// The test's own process is running it.
    Running,
    /// Its owner has died, and the test's process has since been given the same pid.
    Orphaned,
}

pub struct Hermes {
    pub sandbox: Sandbox,
    pub server: Simulator,
}

impl Hermes {
    /// Makes a home with a living scheduler and no jobs.
    pub fn new() -> Self {
        Self::served_by(serve_by_model())
    }

    pub fn served_by(server: Simulator) -> Self {
        let hermes = Self {
            sandbox: Sandbox::new(),
            server,
        };
        write_hermes_home(&hermes.sandbox, &hermes.server);
        hermes.ledger().execute_batch(CREATE_LEDGER).unwrap();
        let tick = format!("{}.5 123", Timestamp::now().as_second());
        hermes.sandbox.write(HEARTBEAT, tick);
        hermes
    }

    /// Makes a home with a job for each kind of trouble, and some that only seem to be in trouble.
    pub fn after_a_bad_evening() -> Self {
        use Execution::{Completed, Failed, Orphaned, Running};

        let hermes = Self::new();
        hermes.job("limited").ran(100, Failed(RATE_LIMITED));
        hermes.job("hung").ran(90, Failed(HUNG));
        hermes
            .job("recovered")
            .ran(80, Failed(HUNG))
            .answered(10, "", "done");
        hermes
            .job_with("script", &json!({"no_agent": true}))
            .ran(85, Completed)
            .ran(30, Failed("Script exited with code 1\nstderr:\nHTTP 429"));
        hermes.job("dead").ran(50, Orphaned);
        hermes.job("stuck").ran(45, Running);
        hermes.job("long").ran(60, Running).logged_call(2, 130_000);
        let script_error = "## Script Error\n```\nScript exited with code 3\n```";
        hermes
            .job_with("hollow", &json!({"script": "pre.py"}))
            .answered(20, script_error, "all good");
        hermes
            .job("ancient")
            .ran(45 * 60, Failed("RuntimeError: HTTP 401: no"));
        hermes
    }

    /// Adds a job that is enabled and not due for hours.
    pub fn job<'a>(&'a self, name: &'a str) -> Job<'a> {
        self.job_with(name, &json!({}))
    }

    /// Adds such a job, with these fields added or changed.
    pub fn job_with<'a>(&'a self, name: &'a str, fields: &Value) -> Job<'a> {
        let mut job = json!({
            "id": format!("id-{name}"),
            "name": name,
            "enabled": true,
            "state": "scheduled",
            "next_run_at": stamp(-600),
            "model": null,
            "provider": null,
            "base_url": null,
            "added_later": [0.1, "中"],
        });
        for (field, value) in fields.as_object().unwrap() {
            job[field] = value.clone();
        }
        let mut document = self.jobs_document();
        document["jobs"].as_array_mut().unwrap().push(job);
        self.sandbox.write(JOBS, document.to_string());
        self.job_named(name)
    }

    /// Gives a job a past without adding it to the list of jobs.
    pub fn job_named<'a>(&'a self, name: &'a str) -> Job<'a> {
        Job { hermes: self, name }
    }

    pub fn add_settings(&self, settings: &str) {
        self.sandbox.write(
            SETTINGS,
            format!("{}{settings}\n", self.sandbox.read(SETTINGS)),
        );
    }

    /// Puts this version where Hermes's installer does.
    pub fn install(&self, version: &str) {
        self.sandbox.write(
            ".hermes/hermes-agent/hermes_cli/__init__.py",
            format!("__version__ = \"{version}\""),
        );
    }

    /// Names the jobs that any version of Hermes would start now.
    pub fn due_jobs(&self) -> Vec<String> {
        let mut names = Vec::new();
        for job in items(&self.jobs()) {
            let next_run = text(&job["next_run_at"]);
            if next_run.parse::<Timestamp>().unwrap() < Timestamp::now() {
                assert!(next_run.ends_with("+08:00"), "{next_run}");
                assert_eq!(job["manual_run_at"], next_run);
                names.push(text(&job["name"]).to_owned());
            }
        }
        names
    }

    pub fn triage(&self) -> Value {
        self.sandbox.run("hermes triage --format json").json()
    }

    /// Gives each problem of the triage as `job reason`.
    pub fn problems(&self) -> Vec<String> {
        let describe =
            |problem: &Value| format!("{} {}", text(&problem["job"]), text(&problem["reason"]));
        items(&self.triage()["problems"])
            .iter()
            .map(describe)
            .collect()
    }

    pub fn jobs(&self) -> Value {
        self.jobs_document()["jobs"].take()
    }

    pub fn ledger(&self) -> Connection {
        Connection::open(self.sandbox.path(".hermes/cron/executions.db")).unwrap()
    }

    /// This changes if any file in the home does.
    pub fn fingerprint(&self) -> String {
        self.sandbox
            .sh("find .hermes -type f -exec cksum {} + | sort")
            .stdout
    }

    /// Checks that `action` writes nothing to the home, asks no provider and stores no key.
    #[track_caller]
    pub fn assert_only_reads(&self, action: impl FnOnce(&Sandbox)) {
        let before = self.fingerprint();
        action(&self.sandbox);
        assert_eq!(self.fingerprint(), before);
        assert!(self.server.requests().is_empty());
        assert!(!self.sandbox.has_stored("sk-ark"));
    }

    fn jobs_document(&self) -> Value {
        self.sandbox.read(JOBS).parse().unwrap()
    }
}

/// Each method adds an event, so many minutes ago, to a job's past.
pub struct Job<'a> {
    hermes: &'a Hermes,
    name: &'a str,
}

impl Job<'_> {
    /// Adds a run that ended then, after a minute, or that started then if it has not ended.
    pub fn ran(&self, minutes: i64, execution: Execution) -> &Self {
        self.add_row(minutes_ago(minutes), 1, execution)
    }

    /// Adds a run that took no time, and in which no model answered.
    pub fn ran_just_now(&self, execution: Execution) -> &Self {
        let now = Timestamp::now();
        self.add_row(now, 0, execution).log_at(now, &[])
    }

    fn add_row(&self, at: Timestamp, minutes_long: i64, execution: Execution) -> &Self {
        let (status, error) = match execution {
            Execution::Completed => ("completed", ""),
            Execution::Failed(error) => ("failed", error),
            Execution::Running | Execution::Orphaned => ("running", ""),
        };
        let (started_at, finished_at) = match execution {
            Execution::Completed | Execution::Failed(_) => (
                stamp_of(at - SignedDuration::from_mins(minutes_long)),
                Some(stamp_of(at)),
            ),
            Execution::Running | Execution::Orphaned => (stamp_of(at), None),
        };
        let process_started_at = match execution {
            Execution::Orphaned => own_start_time() - 999,
            _ => own_start_time(),
        };
        let insert = "INSERT INTO executions VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?)";
        let row = params![
            warden::id::new(),
            format!("id-{}", self.name),
            std::process::id(),
            process_started_at,
            status,
            started_at,
            started_at,
            finished_at,
            error,
        ];
        self.hermes.ledger().execute(insert, row).unwrap();
        self
    }

    /// Adds a completed run, and the file of output that it left.
    pub fn answered(&self, minutes: i64, prompt: &str, response: &str) -> &Self {
        let name = self.name;
        let time = in_shanghai(minutes, "%Y-%m-%d_%H-%M-%S");
        self.hermes.sandbox.write(
            &format!(".hermes/cron/output/id-{name}/{time}.md"),
            format!("# Cron Job: {name}\n\n## Prompt\n\n{prompt}\n\n## Response\n\n{response}\n"),
        );
        self.ran(minutes, Execution::Completed)
    }

    /// Adds a provider call of this size to the agent's log.
    pub fn logged_call(&self, minutes: i64, tokens: u64) -> &Self {
        self.logged(
            minutes,
            &format!("API call #1: model=m provider=custom in={tokens} out=5"),
        )
    }

    pub fn logged(&self, minutes: i64, message: &str) -> &Self {
        let time = minutes_ago(minutes).strftime("%F %T");
        self.log_line(&format!("{time},000"), "20200101_000000", message)
    }

    /// Adds a run that ended so many minutes ago, and logged these messages.
    pub fn ran_logging(&self, minutes: i64, execution: Execution, messages: &[&str]) -> &Self {
        let at = minutes_ago(minutes);
        self.add_row(at, 1, execution);
        let has_ended = matches!(execution, Execution::Completed | Execution::Failed(_));
        self.log_at(at - SignedDuration::from_mins(has_ended.into()), messages)
    }

    fn log_at(&self, started: Timestamp, messages: &[&str]) -> &Self {
        let time = started.strftime("%F %T,%3f").to_string();
        for message in [TURN].iter().chain(messages) {
            self.log_line(&time, &on_hermes_clock(started, "%Y%m%d_%H%M%S"), message);
        }
        self
    }

    pub fn log_line(&self, time: &str, session: &str, message: &str) -> &Self {
        let line = format!(
            "{time} INFO [cron_id-{}_{session}] agent.conversation_loop: {message}\n",
            self.name
        );
        let sandbox = &self.hermes.sandbox;
        sandbox.write(LOG, sandbox.read(LOG) + &line);
        self
    }
}

/// Writes the time so many minutes ago as Hermes does.
pub fn stamp(minutes: i64) -> String {
    stamp_of(minutes_ago(minutes))
}

fn stamp_of(time: Timestamp) -> String {
    on_hermes_clock(time, "%Y-%m-%dT%H:%M:%S%.6f%:z")
}

pub fn in_shanghai(minutes: i64, format: &str) -> String {
    on_hermes_clock(minutes_ago(minutes), format)
}

fn on_hermes_clock(time: Timestamp, format: &str) -> String {
    let time = time.to_zoned_datetime(TimeZone::fixed(offset(8)));
    time.strftime(format).to_string()
}

fn own_start_time() -> i64 {
    let process = Kernel.process(nix::unistd::getpid()).unwrap();
    i64::try_from(process.started.unwrap()).unwrap()
}
