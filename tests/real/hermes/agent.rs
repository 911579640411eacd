//! This drives the real Hermes through its own Python interface.

use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use serde_json::Value;
use simulator::{Reply, Request, Simulator, wire};

use crate::machine::{assert_isolated, tool};
use crate::support::{Running, Sandbox, Switch, items, serve, text, wait_for};

/// Hermes is slow to start, and slower still to give up on a hung provider.
pub const HERMES_LIMIT: Duration = Duration::from_mins(4);

const SCHEDULER: &str = "\
import threading
from hermes_logging import setup_logging
setup_logging()
from hermes_cli.env_loader import load_hermes_dotenv
load_hermes_dotenv()
from cron.scheduler_provider import InProcessCronScheduler
InProcessCronScheduler().start(threading.Event(), interval=1)";

pub struct Hermes {
    pub sandbox: Sandbox,
    /// This provider behaves as the model is named, until it is healed.
    pub ark: Simulator,
    pub healed: Switch,
    /// This provider is always healthy.
    pub spare: Simulator,
}

impl Hermes {
    pub fn new(more_settings: &str) -> Self {
        let healed = Switch::default();
        Self::with_providers(
            serve_until(healed.clone()),
            healed,
            serve(answer_any_model),
            more_settings,
        )
    }

    pub fn with_providers(
        ark: Simulator,
        healed: Switch,
        spare: Simulator,
        more_settings: &str,
    ) -> Self {
        assert_isolated();
        let mut sandbox = Sandbox::new();
        sandbox.limit = HERMES_LIMIT;
        let path = format!("{}:/usr/bin:/bin", tool("hermes/bin").display());
        sandbox.set("PATH", path);
        sandbox.write(".hermes/config.yaml", settings(&ark, &spare, more_settings));
        sandbox.write(
            ".hermes/.env",
            "ARK_API_KEY=sk-ark-secret-key\nHERMES_CRON_TIMEOUT=30\n",
        );
        Self {
            sandbox,
            ark,
            healed,
            spare,
        }
    }

    /// Each job is a name, and further arguments to Hermes's own `create_job`.
    pub fn create(&self, jobs: &[(&str, &str)]) {
        let mut lines = vec!["from cron.jobs import create_job".to_owned()];
        for (name, arguments) in jobs {
            let keywords = format!("name='{name}', deliver='local', {arguments}");
            lines.push(format!(
                "create_job('Say hello. You are <{name}>.', '0 9 1 1 *', {keywords})"
            ));
        }
        self.python(&lines.join("\n")).finish().exits(0);
    }

    /// Starts Hermes's own scheduler, which ticks every second.
    pub fn start_scheduler(&self) -> Running {
        let running = self.python(SCHEDULER);
        wait_for(HERMES_LIMIT, "the first tick", || {
            self.sandbox.has(".hermes/cron/ticker_last_success")
        });
        running
    }

    /// Has the scheduler run these jobs, and waits for their end.
    pub fn trigger(&self, names: &[&str]) {
        let earlier_runs: Vec<_> = names.iter().map(|name| self.statuses(name).len()).collect();
        let script =
            format!("from cron.jobs import trigger_job\nfor name in {names:?}: trigger_job(name)");
        self.python(&script).finish().exits(0);
        for (name, new_run) in names.iter().zip(earlier_runs) {
            wait_for(HERMES_LIMIT, name, || self.has_ended(name, new_run));
        }
    }

    /// Gives the status of each run of a job, oldest first.
    pub fn statuses(&self, name: &str) -> Vec<String> {
        // Hermes creates its ledger only when it first needs it.
        self.read_statuses(name).unwrap_or_default()
    }

    pub fn has_ended(&self, name: &str, run: usize) -> bool {
        let statuses = self.statuses(name);
        let status = statuses.get(run).map(String::as_str);
        matches!(status, Some("completed" | "failed"))
    }

    fn read_statuses(&self, name: &str) -> rusqlite::Result<Vec<String>> {
        let path = self.sandbox.path(".hermes/cron/executions.db");
        let ledger = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let query = "SELECT status FROM executions WHERE job_id = ? ORDER BY rowid";
        let mut select = ledger.prepare(query)?;
        select
            .query_map([self.id_of(name)], |row| row.get(0))?
            .collect()
    }

    fn id_of(&self, name: &str) -> String {
        let document: Value = self.sandbox.read(".hermes/cron/jobs.json").parse().unwrap();
        let jobs = items(&document["jobs"]);
        let job = jobs.iter().find(|job| job["name"] == name).unwrap();
        text(&job["id"]).to_owned()
    }

    fn python(&self, script: &str) -> Running {
        let mut command = self.sandbox.program(tool("hermes/bin/python"));
        self.sandbox.spawn(command.args(["-c", script]))
    }
}

fn settings(ark: &Simulator, spare: &Simulator, more_settings: &str) -> String {
    format!(
        "\
timezone: Asia/Shanghai
security: {{allow_lazy_installs: false, tirith_enabled: false}}
agent: {{api_max_retries: 1}}
model: {{default: healthy, provider: ark}}
{more_settings}
providers:
  ark:
    base_url: {}
    key_env: ARK_API_KEY
  spare:
    base_url: {}
    key_env: ARK_API_KEY
",
        ark.base_url(),
        spare.base_url()
    )
}

fn serve_until(healed: Switch) -> Simulator {
    serve(move |request| {
        if healed.is_on() && request.json["model"].is_string() {
            wire::healthy(request)
        } else {
            simulator::by_model(request)
        }
    })
}

fn answer_any_model(request: &Request) -> Reply {
    if request.json["model"].is_string() {
        wire::healthy(request)
    } else {
        Reply::json(404, "{}")
    }
}
