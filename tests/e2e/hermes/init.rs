//! `init` learns from Hermes's jobs.

use serde_json::json;

use super::home::Hermes;

#[test]
fn it_takes_ages_from_schedules_proposes_tables_and_leads_on() {
    let mut hermes = Hermes::new();
    hermes.sandbox.set("DOCKER_HOST", "unix:///no/such/socket");
    let cron = |expression: &str| json!({"kind": "cron", "expr": expression});
    hermes.job_with("daily", &json!({"schedule": cron("0 9 * * 1-5")}));
    hermes.job_with("discover 公众号", &json!({"schedule": {"kind": "interval", "minutes": 240}, "script": "d.py", "no_agent": true}))
        .answered(5, "", "30/30 ok, new=3");
    hermes.job("large-context");
    for name in ["pinned", "also-pinned"] {
        hermes.job_with(name, &json!({"model": "other"}));
    }
    hermes.job_with("slashed", &json!({"name": "a/b"}));
    let sandbox = &hermes.sandbox;
    sandbox.write(
        ".hermes/scripts/d.py",
        "run('docker exec we-mp-rss x'); touch('articles.last-run')",
    );
    for name in ["daily", "articles", "other"] {
        sandbox.write(&format!("wiki/heartbeat/{name}.last-run"), "");
    }

    sandbox
        .run("init")
        .exits(0)
        .says("schedule --heal")
        .says("hermes guard")
        .says("[[notify]]");
    let written = sandbox.read(".config/probe-runner/config.toml");
    let tables: toml::Table = written.parse().unwrap();
    for (name, age) in [("daily", "74h"), ("articles", "5h"), ("other", "2h")] {
        assert_eq!(
            tables["probes"][format!("{name}-heartbeat")]["max_age"].as_str(),
            Some(age)
        );
    }
    let jobs = json!(tables["jobs"]);
    assert_eq!(jobs["daily"], json!({"needs": ["large-context"]}));
    assert_eq!(jobs["pinned"], json!({"needs": ["ark:other"]}));
    sandbox
        .run("preflight pinned")
        .exits(0)
        .says("needs ark:other");
    assert_eq!(jobs["discover 公众号"]["needs"], json!(["wechat-ban"]));
    assert!(
        written.contains(r"# expect.min = { 'new=(\d+)' = 1 }"),
        "{written}"
    );
    sandbox.run("run --all").exits(0).never_says("warning");
}
