use std::assert_matches;

use serde_json::{Value, json};

use super::{Migration, MoveRequest, UnpinnedJobs, WhyNotMoved};
use crate::error::Error;
use crate::fixture::TestHome;

const JOBS_FILE: &str = "cron/jobs.json";
const CONFIG: &str = "
model: {provider: ark, default: old}
providers: {ark: {base_url: 'http://127.0.0.1:1/v1'}}
";

fn home_with(job: Value) -> TestHome {
    let home = TestHome::with_job(job, &[]);
    home.write("config.yaml", CONFIG);
    home
}

fn plan(home: &TestHome, unpinned: UnpinnedJobs) -> Migration {
    let snapshot = home.snapshot();
    let request = MoveRequest {
        from: "ark",
        to: "deepseek",
        model: "new",
        unpinned,
    };
    Migration::plan(&snapshot.settings, &[&snapshot.jobs[0]], &request)
}

/// Text shows the order of the fields, which a comparison of maps would ignore.
fn job_as_text(home: &TestHome) -> String {
    let file: Value = serde_json::from_str(&home.read(JOBS_FILE)).unwrap();
    file["jobs"][0].to_string()
}

#[test]
fn only_agent_jobs_that_are_pinned_to_the_provider_move() {
    #[rustfmt::skip]
    let cases = [
        (json!({"provider": "ark"}), None),
        (json!({"provider": "custom:ark"}), None),
        (json!({"provider": "custom", "base_url": "http://127.0.0.1:1/v1/"}), None),
        (json!({"provider": "ark", "no_agent": true}), Some(WhyNotMoved::ScriptJob)),
        (json!({"provider": "deepseek", "model": "new"}), Some(WhyNotMoved::AlreadyThere)),
        (json!({"provider": "nvidia"}), Some(WhyNotMoved::UsesAnother("nvidia".into()))),
        (json!({}), Some(WhyNotMoved::NotPinned)),
    ];
    for (job, expected) in cases {
        let mut migration = plan(&home_with(job.clone()), UnpinnedJobs::Leave);
        let why = migration.not_moved.pop().map(|left| left.why);
        assert_eq!(why, expected, "{job}");
    }
}

#[test]
fn an_unpinned_job_moves_if_it_may_be_pinned() {
    let migration = plan(&home_with(json!({})), UnpinnedJobs::Pin);
    assert_eq!(migration.changes.len(), 1);
}

#[test]
fn a_move_keeps_unknown_fields_and_their_order() {
    let home = home_with(json!({"z": 1, "model": "m", "base_url": "", "provider": "ark"}));
    let migration = plan(&home, UnpinnedJobs::Leave);
    migration.apply(&home.snapshot().settings).unwrap();
    let moved = r#"{"z":1,"model":"new","base_url":null,"provider":"deepseek","id":"a"}"#;
    assert_eq!(job_as_text(&home), moved);
}

#[test]
fn an_undo_restores_a_stored_pin_exactly() {
    let home = home_with(json!({"provider": "deepseek", "model": "new", "base_url": null}));
    let list = r#"[{"id": "a", "job": "a",
        "before": {"provider": " ark", "model": 4, "base_url": ""},
        "after": {"provider": "deepseek", "model": "new", "base_url": null}}]"#;
    home.write("cron/probe-runner-backups/0.jobs.undo", list);

    let snapshot = home.snapshot();
    let undo = Migration::undo(&snapshot.settings, &snapshot.jobs).unwrap();
    undo.apply(&snapshot.settings).unwrap();
    let restored = r#"{"provider":" ark","model":4,"base_url":"","id":"a"}"#;
    assert_eq!(job_as_text(&home), restored);
}

#[test]
fn a_job_that_changed_after_the_plan_is_not_overwritten() {
    let home = home_with(json!({"provider": "ark"}));
    let migration = plan(&home, UnpinnedJobs::Leave);
    let edited = r#"[{"id": "a", "provider": "nvidia"}]"#;
    home.write(JOBS_FILE, edited);

    let result = migration.apply(&home.snapshot().settings);
    assert_matches!(result, Err(Error::ChangedSincePlan));
    assert_eq!(home.read(JOBS_FILE), edited);
}
