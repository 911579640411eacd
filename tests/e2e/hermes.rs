//! The `hermes` commands, on homes built here. The real program is in `tests/real`.

use std::fs::File;

use rusqlite::{Connection, params};
use serde_json::{Value, json};
use simulator::Simulator;
use warden::sys::{Kernel, ProcessTable};

use crate::support::*;

const JOBS: &str = ".hermes/cron/jobs.json";
const RATE_LIMITED: &str = "RuntimeError: HTTP 429: slow down, key sk-ark-secret-key";
const HUNG: &str = "TimeoutError: Cron job 'x' idle for 603s (limit 600s) — last activity: waiting for non-streaming API response";

/// A Hermes home with two providers and no jobs.
pub fn furnish(sandbox: &Sandbox, server: &Simulator) {
    let url = server.base_url();
    sandbox.write(
        ".hermes/config.yaml",
        format!("timezone: Asia/Shanghai\nmodel:\n  default: main-model\n  provider: ark\nproviders:\n  ark:\n    base_url: {url}\n    key_env: ARK_API_KEY\ncustom_providers:\n- name: My Spare\n  base_url: {url}/spare/anthropic\n  api_key: ${{SPARE}}\n  model: spare-model\n"),
    );
    sandbox.write(".hermes/.env", format!("ARK_API_KEY=sk-ark-secret-key\nSPARE=sk-spare-secret\nDEEPSEEK_API_KEY=sk-deepseek-secret\nDEEPSEEK_BASE_URL={url}\n"));
    sandbox.write(
        JOBS,
        r#"{"jobs": [], "updated_at": "2027-01-01T00:00:00+08:00"}"#,
    );
}

struct Hermes {
    sandbox: Sandbox,
    server: Simulator,
}

fn in_shanghai(minutes: i64, format: &str) -> String {
    minutes_ago(minutes)
        .to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(8)))
        .strftime(format)
        .to_string()
}

fn stamp(minutes: i64) -> String {
    in_shanghai(minutes, "%Y-%m-%dT%H:%M:%S%.6f%:z")
}

impl Hermes {
    fn new() -> Self {
        let hermes = Self {
            sandbox: Sandbox::new(),
            server: serve(simulator::by_model),
        };
        furnish(&hermes.sandbox, &hermes.server);
        let columns = "id TEXT PRIMARY KEY, added_later, job_id, pid, process_started_at, status, claimed_at, started_at, finished_at, error";
        hermes
            .ledger()
            .execute_batch(&format!(
                "PRAGMA journal_mode = WAL; CREATE TABLE executions ({columns})"
            ))
            .unwrap();
        hermes.sandbox.write(
            ".hermes/cron/ticker_heartbeat",
            format!("{}.5 123", minutes_ago(0).as_second()),
        );
        hermes
    }

    fn ledger(&self) -> Connection {
        Connection::open(self.sandbox.path(".hermes/cron/executions.db")).unwrap()
    }

    fn jobs(&self) -> Value {
        self.sandbox.read(JOBS).parse().unwrap()
    }

    fn job(&self, name: &str, extra: Value) -> &Self {
        let mut job = json!({"id": format!("id-{name}"), "name": name, "enabled": true, "state": "scheduled", "next_run_at": stamp(-600), "model": null, "provider": null, "base_url": null, "added_later": [0.1, "中"]});
        job.as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        let mut document = self.jobs();
        document["jobs"].as_array_mut().unwrap().push(job);
        self.sandbox.write(JOBS, document.to_string());
        self
    }

    /// A run that ended `minutes` ago, or started then if it is `running` (our process) or `orphaned` (our pid, reused).
    fn ran(&self, name: &str, minutes: i64, status: &str, error: &str) -> &Self {
        let started = Kernel
            .process(nix::unistd::getpid())
            .unwrap()
            .started
            .unwrap() as i64
            - if status == "orphaned" { 999 } else { 0 };
        let (status, finished) = if matches!(status, "running" | "orphaned") {
            ("running", None)
        } else {
            (status, Some(stamp(minutes)))
        };
        let start = stamp(minutes + i64::from(finished.is_some()));
        let values = params![
            warden::id::new(),
            format!("id-{name}"),
            std::process::id(),
            started,
            status,
            start,
            start,
            finished,
            error
        ];
        self.ledger()
            .execute(
                "INSERT INTO executions VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?)",
                values,
            )
            .unwrap();
        self
    }

    fn completed(&self, name: &str, minutes: i64, prompt: &str, response: &str) -> &Self {
        let file = format!(
            ".hermes/cron/output/id-{name}/{}.md",
            in_shanghai(minutes, "%Y-%m-%d_%H-%M-%S")
        );
        self.sandbox.write(
            &file,
            format!("# Cron Job: {name}\n\n## Prompt\n\n{prompt}\n\n## Response\n\n{response}\n"),
        );
        self.ran(name, minutes, "completed", "")
    }

    fn logged_call(&self, name: &str, minutes: i64, tokens: u64) {
        let line = format!(
            "{},000 INFO [cron_id-{name}_20270101_000000] agent.conversation_loop: API call #1: model=m provider=custom in={tokens} out=5\n",
            minutes_ago(minutes).strftime("%F %T")
        );
        self.sandbox.write(
            ".hermes/logs/agent.log",
            self.sandbox.read(".hermes/logs/agent.log") + &line,
        );
    }

    fn fingerprint(&self) -> String {
        self.sandbox
            .sh("find .hermes -type f -exec cksum {} + | sort")
            .stdout
    }

    fn bad_evening() -> Self {
        let hermes = Self::new();
        hermes
            .job("limited", json!({}))
            .ran("limited", 100, "failed", RATE_LIMITED);
        hermes
            .job("hung", json!({}))
            .ran("hung", 90, "failed", HUNG);
        hermes
            .job("recovered", json!({}))
            .ran("recovered", 80, "failed", HUNG)
            .completed("recovered", 10, "", "done");
        hermes
            .job("script", json!({"no_agent": true}))
            .ran("script", 85, "completed", "")
            .ran(
                "script",
                30,
                "failed",
                "Script exited with code 1\nstderr:\nHTTP 429",
            );
        hermes
            .job("dead", json!({}))
            .ran("dead", 50, "orphaned", "");
        hermes
            .job("stuck", json!({}))
            .ran("stuck", 45, "running", "");
        hermes
            .job("long", json!({}))
            .ran("long", 60, "running", "")
            .logged_call("long", 2, 130_000);
        hermes.job("hollow", json!({"script": "pre.py"})).completed(
            "hollow",
            20,
            "## Script Error\n```\nScript exited with code 3\n```",
            "all good",
        );
        hermes.job("ancient", json!({})).ran(
            "ancient",
            45 * 60,
            "failed",
            "RuntimeError: HTTP 401: no",
        );
        hermes
    }
}

#[test]
fn large_context_needs_no_configuration() {
    let hermes = Hermes::new();
    hermes.logged_call("a", 5, 130_000);
    assert_mentions(
        &hermes.sandbox.expect("run large-context", "ok")["summary"],
        "tested 20k tokens; your jobs send 130k",
    );
    assert_eq!(
        hermes.sandbox.expect("run large-context --size auto", "ok")["metrics"]["prompt_chars"],
        520_000
    );
    hermes
        .sandbox
        .expect("run large-context --provider custom:my-spare", "ok");
    hermes
        .sandbox
        .expect("run large-context --provider deepseek --model d", "ok");
    let sent: Vec<_> = hermes
        .server
        .requests()
        .iter()
        .map(|request| {
            format!(
                "{} {} {}",
                request.path,
                request.json["model"],
                request.header("authorization").unwrap()
            )
        })
        .collect();
    assert_eq!(
        sent[1..],
        [
            "/v1/chat/completions \"main-model\" Bearer sk-ark-secret-key",
            "/v1/spare/anthropic/v1/messages \"spare-model\" Bearer sk-spare-secret",
            "/v1/chat/completions \"d\" Bearer sk-deepseek-secret",
        ]
    );
}

#[test]
fn the_profile_is_chosen_as_hermes_does() {
    let sandbox = Hermes::new().sandbox;
    sandbox.write(
        ".hermes/profiles/work/config.yaml",
        "model: {default: work-model, provider: custom, base_url: 'http://127.0.0.1:1/v1'}",
    );
    let model = |flags: &str| {
        sandbox
            .run(&format!(
                "run large-context --dry-run --format json {flags}"
            ))
            .json()["model"]
            .clone()
    };
    assert_eq!(
        [
            model(""),
            model("--profile work"),
            model("--hermes-home .hermes/profiles/work")
        ],
        ["main-model", "work-model", "work-model"]
    );
    sandbox.write(".hermes/active_profile", "work\n");
    assert_eq!(
        [model(""), model("--profile default")],
        ["work-model", "main-model"]
    );
}

#[test]
fn triage_names_each_problem_and_changes_nothing() {
    let hermes = Hermes::bad_evening();
    let before = hermes.fingerprint();
    let report = hermes
        .sandbox
        .run("hermes triage --format json")
        .exits(2)
        .never_says("sk-ark")
        .json();
    let problems: Vec<_> = column(&report["problems"], "job")
        .into_iter()
        .zip(column(&report["problems"], "reason"))
        .collect();
    assert_eq!(
        problems,
        [
            ("limited", "rate-limit"),
            ("hung", "deadline"),
            ("dead", "zombie"),
            ("stuck", "stuck"),
            ("script", "exit-code"),
            ("hollow", "expectation")
        ]
    );
    let [wave] = &report["waves"].as_array().unwrap()[..] else {
        panic!("{report:#}")
    };
    assert_eq!(
        (
            &wave["provider"],
            &wave["jobs"],
            &wave["scripts_stayed_green"]
        ),
        (
            &json!("ark"),
            &json!(["hung", "limited", "recovered"]),
            &json!(true)
        )
    );
    assert_eq!(column(&report["running"], "job"), ["long"]);
    assert!(
        hermes
            .sandbox
            .run("hermes triage")
            .says("Wave on ark")
            .stdout
            .ends_with("probe-runner hermes rerun --wait 2h --yes\n")
    );
    assert_mentions(
        &hermes.sandbox.expect("run hermes-cron", "rate-limit")["summary"],
        "6 problems",
    );
    hermes
        .sandbox
        .run("hermes rerun")
        .exits(0)
        .says("Add --yes to re-run 3 jobs");
    hermes
        .sandbox
        .run("hermes rerun long")
        .exits(0)
        .says("skip");
    hermes
        .sandbox
        .run("hermes rerun long --yes")
        .exits(1)
        .says("skip");
    hermes
        .sandbox
        .run("hermes migrate --from ark --to deepseek --model d --pin")
        .exits(0)
        .says("+ provider=deepseek");
    hermes.sandbox.run("hermes check").exits(2);
    assert_eq!(hermes.fingerprint(), before);
    assert!(hermes.server.requests().is_empty() && !hermes.sandbox.has_stored("sk-ark"));
}

#[test]
fn a_stale_ticker_a_missed_slot_and_an_unmet_expectation_are_problems() {
    let hermes = Hermes::new();
    hermes
        .job("feed", json!({}))
        .completed("feed", 5, "say new=9", "30/30 ok, new=0");
    hermes
        .sandbox
        .run("hermes triage")
        .exits(0)
        .says("No problems");
    hermes
        .sandbox
        .configure(r"jobs.feed.expect.min.'new=(\d+)' = 1");
    hermes.job("late", json!({"next_run_at": stamp(30)})).job(
        "paused",
        json!({"next_run_at": stamp(30), "enabled": false}),
    );
    hermes.sandbox.write(
        ".hermes/cron/ticker_heartbeat",
        minutes_ago(40).as_second().to_string(),
    );
    assert_eq!(
        column(
            &hermes
                .sandbox
                .run("hermes triage --format json")
                .exits(2)
                .json()["problems"],
            "job"
        ),
        ["(scheduler)", "late", "feed"]
    );
}

#[test]
fn heartbeat_and_preflight_read_a_hermes_job() {
    let sandbox = Hermes::bad_evening().sandbox;
    sandbox.configure("probes.a = { kind = 'heartbeat', file = 'none', hermes_job = 'stuck' }\nprobes.b = { kind = 'heartbeat', file = 'none', hermes_job = 'DEAD' }");
    sandbox.expect("run a", "stuck");
    sandbox.expect("run b", "zombie");
    sandbox
        .run("preflight recovered")
        .exits(0)
        .says("completed 10m");
    sandbox.run("preflight dead").exits(2).says("zombie");
    sandbox
        .run("preflight hollow")
        .exits(2)
        .says("NO    script exists")
        .says("its script failed");
}

#[test]
fn rerun_takes_what_it_should_probes_first_and_judges_by_the_output() {
    let hermes = Hermes::bad_evening();
    for (name, extra) in [
        ("paused", json!({"enabled": false})),
        ("counted", json!({"repeat": {"times": 3}})),
        ("old", json!({})),
        ("down", json!({"model": "http-503"})),
    ] {
        hermes.job(name, extra).ran(name, 15, "failed", HUNG);
    }
    hermes.sandbox.configure("jobs.old.superseded_by = 'hung'");
    let running = hermes
        .sandbox
        .start("hermes rerun --yes --batch 2 --format json");
    // We play the scheduler.
    let mut played = Vec::new();
    wait_until("three jobs to fall due", || {
        let jobs = hermes.jobs()["jobs"].as_array().unwrap().clone();
        for job in jobs.iter().filter(|job| {
            text(&job["next_run_at"])
                .parse::<jiff::Timestamp>()
                .unwrap()
                < minutes_ago(0)
        }) {
            let name = text(&job["name"]).to_owned();
            assert!(text(&job["next_run_at"]).ends_with("+08:00"));
            if !played.contains(&name) {
                hermes.completed(
                    &name,
                    0,
                    "",
                    if name == "dead" {
                        "(No response generated)"
                    } else {
                        "done"
                    },
                );
                played.push(name);
            }
        }
        played.len() == 3
    });
    let lines = running.finish().exits(2).never_says("sk-ark").json_lines();
    let last = |job: &str| {
        lines
            .iter()
            .rfind(|line| line["job"] == job)
            .map(|line| format!("{} {}", text(&line["action"]), text(&line["summary"])))
            .unwrap()
    };
    for (job, fate) in [
        ("limited", "completed"),
        ("hung", "completed"),
        ("dead", "failed"),
        ("down", "not run"),
        ("paused", "skip paused"),
        ("counted", "skip repeat-limited"),
        ("old", "skip superseded"),
        ("stuck", "skip running"),
        ("recovered", "skip recovered"),
        ("script", "skip exit-code"),
    ] {
        assert!(last(job).starts_with(fate), "{job}: {}", last(job));
    }
    let probes: Vec<_> = hermes
        .server
        .requests()
        .into_iter()
        .filter(|request| request.json["model"] == "main-model")
        .collect();
    assert!(
        probes.len() == 2
            && probes
                .iter()
                .all(|request| request.json["stream"] == false && request.body.len() > 500_000)
    );
}

#[test]
fn rerun_waits_for_the_wave_to_pass_but_not_for_ever() {
    let hermes = Hermes::new();
    hermes
        .job("a", json!({"model": "http-429"}))
        .ran("a", 5, "failed", HUNG);
    let before = hermes.fingerprint();
    hermes
        .sandbox
        .run("hermes rerun --yes --wait 1s")
        .exits(2)
        .says("not run")
        .bounded_by(2000);
    assert!(hermes.server.requests().len() > 1 && hermes.fingerprint() == before);
}

#[test]
fn migrate_moves_three_fields_together_and_undo_restores_those_alone() {
    let hermes = Hermes::new();
    hermes
        .job(
            "pinned",
            json!({"provider": "custom:ark", "model": "m", "base_url": hermes.server.base_url()}),
        )
        .job("loose", json!({}));
    hermes
        .job("script", json!({"no_agent": true, "provider": "ark"}))
        .job("other", json!({"provider": "my-spare", "model": "s"}));
    let mut expected = hermes.jobs()["jobs"].clone();
    hermes
        .sandbox
        .run("hermes migrate --from ark --to deepseek --model http-401 --yes")
        .exits(2)
        .says("nothing was changed");
    assert_eq!(hermes.jobs()["jobs"], expected);
    hermes
        .sandbox
        .run("hermes migrate --from ark --to deepseek --model d --yes")
        .exits(0)
        .says("Moved 1 job")
        .says("loose: not pinned")
        .says("script: a script job");
    let mut moved = expected.clone();
    [
        ("provider", json!("deepseek")),
        ("model", json!("d")),
        ("base_url", json!(null)),
    ]
    .into_iter()
    .for_each(|(field, value)| moved[0][field] = value);
    assert_eq!(hermes.jobs()["jobs"], moved);

    moved[0]["last_status"] = "ok".into();
    expected[0]["last_status"] = "ok".into();
    hermes
        .sandbox
        .write(JOBS, json!({"jobs": moved}).to_string());
    hermes.sandbox.run("hermes migrate --undo --yes").exits(0);
    assert_eq!(hermes.jobs()["jobs"], expected);
    hermes
        .sandbox
        .run("hermes migrate --undo --yes")
        .exits(3)
        .says("no migration to undo");
}

#[test]
fn missing_locked_and_damaged_files_give_a_message_and_change_nothing() {
    Sandbox::new()
        .run("hermes triage")
        .exits(3)
        .says("no Hermes home");
    let hermes = Hermes::new();
    hermes.job(
        "a",
        json!({"provider": "ark", "model": "m", "last_run_at": stamp(5)}),
    );
    let (migrate, whole) = (
        "hermes migrate --from ark --to deepseek --model d --yes",
        hermes.sandbox.read(JOBS),
    );
    let lock = File::create(hermes.sandbox.path(".hermes/cron/.jobs.lock")).unwrap();
    lock.lock().unwrap();
    hermes.sandbox.run(migrate).exits(3).says("is locked");
    assert_eq!(hermes.sandbox.read(JOBS), whole);
    for (content, cause) in [
        (&whole[..whole.len() / 2], "half-written"),
        ("{\"version\": 2, \"entries\": {}}", "version of Hermes"),
    ] {
        hermes.sandbox.write(JOBS, content);
        ["hermes triage", "hermes rerun --yes", migrate]
            .into_iter()
            .for_each(|line| _ = hermes.sandbox.run(line).exits(3).says(cause));
        assert_eq!(hermes.sandbox.read(JOBS), content);
    }
    hermes.sandbox.write(
        JOBS,
        "\u{feff}[{\"job_id\": \"j\", \"prompt\": \"two\nlines\", \"last_run_at\": \"x\"}]",
    );
    hermes.sandbox.run("hermes triage").exits(0);
    hermes
        .ledger()
        .execute_batch("ALTER TABLE executions RENAME status TO outcome")
        .unwrap();
    hermes
        .sandbox
        .run("hermes triage")
        .exits(3)
        .says("version of Hermes");
    hermes
        .sandbox
        .sh("rm .hermes/cron/executions.db; \"$PR\" hermes triage")
        .exits(3)
        .says("executions.db");
    hermes.sandbox.write(
        ".hermes/config.yaml",
        "api_key: \"sk-inline-secret\nmodel: [",
    );
    hermes
        .sandbox
        .run("hermes check")
        .exits(3)
        .says("config.yaml")
        .never_says("sk-inline");
}

#[test]
fn check_flags_settings_that_do_nothing_and_ranks_providers() {
    let hermes = Hermes::new();
    let sound = hermes.sandbox.read(".hermes/config.yaml");
    let flawed = "agent:\n  provider_call_policy: {backoff_seconds: '[3, 15]'}\nfallback_providers:\n- provider: deepseek\n- {provider: xiaomi, model: x}\n";
    hermes.sandbox.write(
        ".hermes/config.yaml",
        sound.replace(
            "    key_env",
            "    request_timeout_seconds: 60\n    key_env",
        ) + flawed,
    );
    let report = hermes
        .sandbox
        .run("hermes check --format json")
        .exits(2)
        .never_says("sk-")
        .says("ARK_API_KEY")
        .json();
    assert_eq!(
        column(&report["problems"], "setting"),
        [
            "fallback_providers[0]",
            "fallback_providers[1]",
            "agent.provider_call_policy.backoff_seconds",
            "agent.provider_call_policy",
            "providers.ark.request_timeout_seconds",
            "providers.custom.request_timeout_seconds",
        ]
    );
    assert_eq!(
        report["problems"][5]["fix"],
        "hermes config set providers.custom.request_timeout_seconds 180"
    );
    hermes.sandbox.write(
        ".hermes/config.yaml",
        sound
            .replace(
                "providers:\n  ark",
                "providers:\n  custom: {request_timeout_seconds: 180}\n  ark",
            )
            .replace("main-model", "http-503"),
    );
    assert_eq!(
        column(
            &hermes
                .sandbox
                .run("hermes check --probe --format json")
                .exits(0)
                .json()["providers"],
            "name"
        ),
        ["my-spare", "deepseek", "ark"]
    );
}

#[test]
fn a_queued_run_is_not_stuck_and_an_evicted_failure_is_not_forgotten() {
    let hermes = Hermes::new();
    hermes
        .job("long", json!({}))
        .ran("long", 60, "running", "")
        .logged_call("long", 1, 9);
    hermes.job("next", json!({})).ran("next", 59, "running", "");
    hermes
        .ledger()
        .execute(
            "UPDATE executions SET status = 'claimed' WHERE job_id = 'id-next'",
            [],
        )
        .unwrap();
    hermes.job(
        "evicted",
        json!({"last_status": "error", "last_error": HUNG, "last_run_at": stamp(18 * 60)}),
    );
    hermes
        .job("weekly", json!({}))
        .ran("weekly", 20 * 1440, "failed", HUNG);
    let report = hermes
        .sandbox
        .run("hermes triage --format json")
        .says("the last run of weekly failed")
        .json();
    assert_eq!(
        (
            column(&report["problems"], "job"),
            column(&report["running"], "job")
        ),
        (vec!["evicted"], vec!["long", "next"])
    );
    hermes
        .sandbox
        .run("hermes rerun")
        .says("re-run 1 job,")
        .says("older than --since");
}

#[test]
fn a_wave_stays_with_the_provider_that_had_it_and_advice_keeps_the_profile() {
    let hermes = Hermes::new();
    ["a", "b", "c"].into_iter().for_each(|name| {
        _ = hermes
            .job(name, json!({"provider": "ark"}))
            .ran(name, 9, "failed", HUNG)
    });
    hermes
        .sandbox
        .run("hermes migrate --from arc --to deepseek --model d --yes")
        .exits(3);
    hermes
        .sandbox
        .run("hermes migrate --from ark --to ollama --model d --yes")
        .exits(3);
    hermes
        .sandbox
        .run("hermes migrate --from ark --to deepseek --model d --yes")
        .exits(0);
    hermes.sandbox.run("hermes triage").says("Wave on ark");
    hermes.sandbox.write(
        ".hermes/profiles/work/config.yaml",
        "model: {default: m, provider: deepseek}",
    );
    hermes
        .sandbox
        .run("hermes check --profile work")
        .says("profiles/work' hermes config set providers.deepseek.");
}
