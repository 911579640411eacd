//! The real Hermes Agent, made to fail against the simulator and then repaired.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;
use simulator::{Reply, Simulator, wire};

use crate::support::*;
use crate::{assert_isolated, tool};

const PATIENCE: Duration = Duration::from_secs(240);

struct Hermes {
    sandbox: Sandbox,
    ark: Simulator,
    spare: Simulator,
    healed: Arc<AtomicBool>,
}

impl Hermes {
    fn new(more_settings: &str) -> Self {
        assert_isolated();
        let healed = Arc::new(AtomicBool::new(false));
        let is_healed = healed.clone();
        let ark = serve(move |request| {
            if is_healed.load(Ordering::Relaxed) && request.json["model"].is_string() {
                wire::healthy(request)
            } else {
                simulator::by_model(request)
            }
        });
        let spare = serve(|request| {
            if request.json["model"].is_string() {
                wire::healthy(request)
            } else {
                Reply::json(404, "{}")
            }
        });
        let mut sandbox = Sandbox::new();
        sandbox.limit = PATIENCE;
        sandbox.set(
            "PATH",
            format!("{}:/usr/bin:/bin", tool("hermes/bin").display()),
        );
        let provider = |name: &str, server: &Simulator| {
            format!(
                "  {name}:\n    base_url: {}\n    key_env: ARK_API_KEY\n",
                server.base_url()
            )
        };
        let fixed = "timezone: Asia/Shanghai\nsecurity: {allow_lazy_installs: false, tirith_enabled: false}\nagent: {api_max_retries: 1}\nmodel: {default: healthy, provider: ark}\n";
        sandbox.write(
            ".hermes/config.yaml",
            format!(
                "{fixed}{more_settings}providers:\n{}{}",
                provider("ark", &ark),
                provider("spare", &spare)
            ),
        );
        sandbox.write(
            ".hermes/.env",
            "ARK_API_KEY=sk-ark-secret-key\nHERMES_CRON_TIMEOUT=30\n",
        );
        Self {
            sandbox,
            ark,
            spare,
            healed,
        }
    }

    fn python(&self, script: &str) -> Running {
        self.sandbox.spawn(
            self.sandbox
                .program(tool("hermes/bin/python"))
                .args(["-c", script]),
        )
    }

    /// Each is a name and further arguments to Hermes's own `create_job`.
    fn create(&self, jobs: &[(&str, &str)]) {
        let calls: String = jobs
            .iter()
            .map(|(name, rest)| {
                format!("create_job('Say hello.', 'every 600m', name='{name}', deliver='local', {rest})\n")
            })
            .collect();
        self.python(&format!("from cron.jobs import create_job\n{calls}"))
            .finish()
            .exits(0);
    }

    /// Hermes's own scheduler, ticking every second.
    fn scheduler(&self) -> Running {
        let running = self.python("import threading\nfrom hermes_logging import setup_logging\nsetup_logging()\nfrom hermes_cli.env_loader import load_hermes_dotenv\nload_hermes_dotenv()\nfrom cron.scheduler_provider import InProcessCronScheduler\nInProcessCronScheduler().start(threading.Event(), interval=1)");
        wait_for(PATIENCE, "the first tick", || {
            self.sandbox
                .path(".hermes/cron/ticker_last_success")
                .exists()
        });
        running
    }

    /// Has the scheduler run these, and waits for their end.
    fn trigger(&self, names: &[&str]) {
        let before: Vec<_> = names.iter().map(|name| self.statuses(name).len()).collect();
        self.python(&format!(
            "from cron.jobs import trigger_job\nfor name in {names:?}: trigger_job(name)"
        ))
        .finish()
        .exits(0);
        for (name, earlier) in names.iter().zip(before) {
            wait_for(PATIENCE, name, || {
                self.statuses(name)
                    .get(earlier)
                    .is_some_and(|status| status == "completed" || status == "failed")
            });
        }
    }

    fn job(&self, name: &str) -> Value {
        let jobs: Value = self.sandbox.read(".hermes/cron/jobs.json").parse().unwrap();
        jobs["jobs"]
            .as_array()
            .unwrap()
            .iter()
            .find(|job| job["name"] == name)
            .unwrap()
            .clone()
    }

    fn statuses(&self, name: &str) -> Vec<String> {
        let read = || {
            let ledger = rusqlite::Connection::open_with_flags(
                self.sandbox.path(".hermes/cron/executions.db"),
                rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY,
            )?;
            let mut select =
                ledger.prepare("SELECT status FROM executions WHERE job_id = ? ORDER BY rowid")?;
            select
                .query_map([text(&self.job(name)["id"])], |row| row.get(0))?
                .collect::<rusqlite::Result<_>>()
        };
        read().unwrap_or_default()
    }
}

#[test]
fn an_outage_is_diagnosed_and_re_run_and_a_job_is_migrated() {
    let hermes = Hermes::new("");
    let sandbox = &hermes.sandbox;
    sandbox.write(".hermes/scripts/broken.py", "raise SystemExit(3)");
    sandbox.write(".hermes/scripts/fine.py", "print('fine')");
    hermes.create(&[
        ("limited", "provider='ark', model='http-429'"),
        ("erring", "provider='ark', model='http-500'"),
        ("hung", "provider='ark', model='hang'"),
        ("dead", "provider='ark', model='hang'"),
        ("hollow", "script='broken.py'"),
        ("script", "script='fine.py', no_agent=True"),
    ]);
    let scheduler = hermes.scheduler();
    let owner = sandbox.spawn(
        sandbox
            .program(tool("hermes/bin/hermes"))
            .args(["cron", "run", "dead"]),
    );
    wait_for(PATIENCE, "the doomed request", || {
        hermes
            .ark
            .requests()
            .iter()
            .any(|request| request.json["model"] == "hang")
    });
    drop(owner);
    hermes.trigger(&["limited", "erring", "hung", "hollow", "script"]);

    println!("{}", sandbox.run("hermes triage").exits(2).stdout);
    let report = sandbox.run("hermes triage --format json").json();
    let mut problems: Vec<_> = column(&report["problems"], "job")
        .into_iter()
        .zip(column(&report["problems"], "class"))
        .collect();
    problems.sort_unstable();
    assert_eq!(
        problems,
        [
            ("dead", "zombie"),
            ("erring", "error"),
            ("hollow", "false-health"),
            ("hung", "hang"),
            ("limited", "rate-limit")
        ]
    );
    assert_eq!(
        report["waves"][0]["jobs"],
        serde_json::json!(["erring", "hung", "limited"])
    );
    assert!(
        report["waves"][0]["provider"] == "ark"
            && report["waves"][0]["scripts_stayed_green"] == true
    );

    sandbox
        .run("hermes rerun limited --yes")
        .exits(2)
        .says("not run");
    hermes.healed.store(true, Ordering::Relaxed);
    println!(
        "{}",
        sandbox
            .run("hermes rerun --yes")
            .exits(0)
            .says("4 of 4 jobs completed")
            .stdout
    );
    for name in ["limited", "erring", "hung", "dead"] {
        assert_eq!(hermes.statuses(name)[1..], ["completed"], "{name}");
    }
    assert_eq!(
        column(
            &sandbox.run("hermes triage --format json").json()["problems"],
            "job"
        ),
        ["hollow"]
    );
    assert!(
        sandbox.expect("run large-context --size auto", "ok")["metrics"]["prompt_chars"]
            .as_u64()
            .is_some_and(|chars| chars != 80_000 && chars > 10_000)
    );

    sandbox
        .run("hermes migrate --from ark --to spare --model moved erring --yes")
        .exits(0);
    hermes.trigger(&["erring"]);
    assert_eq!(hermes.statuses("erring")[2], "completed");
    assert!(
        hermes
            .spare
            .requests()
            .iter()
            .any(|request| request.json["model"] == "moved" && request.body.contains("Say hello."))
    );
    drop(scheduler);
}

#[test]
fn the_fix_that_check_prints_turns_a_hang_into_a_fallback() {
    let hermes = Hermes::new("fallback_providers: [{provider: spare, model: rescue}]\n");
    hermes.create(&[("hung", "provider='ark', model='hang'")]);
    let report = hermes
        .sandbox
        .run("hermes check --format json --hermes-home .hermes")
        .exits(2)
        .json();
    let [fix] = column(&report["problems"], "fix")[..] else {
        panic!("{report:#}")
    };
    hermes.sandbox.sh(fix).exits(0);
    hermes.sandbox.run("hermes check").exits(0);
    let _scheduler = hermes.scheduler();
    hermes.trigger(&["hung"]);
    assert_eq!(hermes.statuses("hung"), ["completed"]);
    assert!(
        hermes
            .spare
            .requests()
            .iter()
            .any(|request| request.json["model"] == "rescue")
    );
}

#[test]
fn the_example_script_job_delivers_its_alert_intact() {
    let hermes = Hermes::new("");
    let example =
        std::fs::read_to_string(format!("{ROOT}/examples/hermes/large-context.sh")).unwrap();
    hermes
        .sandbox
        .write(".hermes/scripts/large-context.sh", example);
    std::fs::create_dir_all(hermes.sandbox.path(".cargo/bin")).unwrap();
    std::os::unix::fs::symlink(BINARY, hermes.sandbox.path(".cargo/bin/probe-runner")).unwrap();
    hermes
        .sandbox
        .configure("probes.large-context = { model = 'http-429', retries = 0 }");
    hermes.create(&[("probe", "script='large-context.sh', no_agent=True")]);
    let _scheduler = hermes.scheduler();
    (0..2).for_each(|_| hermes.trigger(&["probe"]));
    assert_eq!(hermes.statuses("probe"), ["completed"; 2]);
    hermes
        .sandbox
        .sh("cat .hermes/cron/output/*/*.md")
        .says("FAILING  large-context  rate-limit")
        .says("HTTP 429: simulated failure");
}
