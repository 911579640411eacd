use engine::workflows::hermes::check::{ListedProvider, Review};
use engine::workflows::hermes::migrate::Conclusion;
use engine::workflows::hermes::rerun::{self, Action, JobLine};
use hermes::check::Flaw;
use hermes::migrate::{Migration, NotMoved, Pin, PinChange, WhyNotMoved};
use hermes::{Generation, Version};
use insta::assert_snapshot;
use model::reason::{Reason, Status};
use model::record::Record;
use model::redact::Redactor;
use serde_json::json;

use super::fixtures::{HOSTILE, failing, ok};
use crate::output::{Palette, hermes as render, json_lines};

fn provider(name: &str, probe: Option<Record>) -> ListedProvider {
    ListedProvider {
        name: name.to_owned(),
        model: Some("large".to_owned()),
        base_url: Some(format!("https://{name}.example/v1")),
        key_source: "API_KEY".to_owned(),
        has_key: probe.is_some(),
        probe,
    }
}

fn review(providers: Vec<ListedProvider>) -> Review {
    let flaw = Flaw {
        setting: "fallback_providers".to_owned(),
        problem: HOSTILE.to_owned(),
        fix: "Remove the quotes.".to_owned(),
    };
    Review {
        version: Version {
            number: Some("0.19.0".to_owned()),
            generation: Generation::July,
        },
        providers,
        flaws: vec![flaw],
        redactor: Redactor::default(),
    }
}

fn pin(provider: &str) -> Pin {
    serde_json::from_value(json!({ "provider": provider, "model": "large" })).unwrap()
}

fn migration() -> Migration {
    let mut migration = Migration::default();
    migration.changes.push(PinChange {
        id: "a1".to_owned(),
        job: HOSTILE.to_owned(),
        before: pin("ark"),
        after: pin("deepseek"),
    });
    migration.not_moved.push(NotMoved {
        job: "backup".to_owned(),
        why: WhyNotMoved::ScriptJob,
    });
    migration
}

fn job_lines() -> Vec<JobLine<'static>> {
    let cases = [
        (Action::Planned, Some(Reason::Deadline)),
        (Action::Skipped, None),
        (Action::NotRun, Some(Reason::Overloaded)),
        (Action::Completed, Some(Reason::Ok)),
        (Action::Failed, Some(Reason::ServerError)),
        (Action::Unknown, Some(Reason::Interrupted)),
    ];
    let line = |(action, reason)| JobLine {
        job: "digest",
        job_id: "a1",
        action,
        reason,
        summary: "what was seen".to_owned(),
        called_tools: None,
    };
    cases.map(line).into()
}

#[test]
fn check_ranks_only_the_providers_that_passed() {
    let providers = vec![
        provider("ark", Some(failing())),
        provider("deepseek", Some(ok())),
    ];
    assert_snapshot!(render::check::text(&review(providers), Palette::NONE));
}

#[test]
fn check_in_json_names_where_each_key_comes_from() {
    assert_snapshot!(render::check::json(&review(vec![provider("ark", None)])));
}

#[test]
fn a_migration_shows_both_pins_and_what_stays() {
    assert_snapshot!(render::migrate::plan(&migration(), Palette::NONE));
}

#[test]
fn each_end_of_a_migration_has_its_sentence() {
    let backup = "/backups/jobs.json".into();
    let conclusions = [
        Conclusion::NothingToMove,
        Conclusion::NotConfirmed,
        Conclusion::TargetDidNotPass(Status::Failing),
        Conclusion::Moved { backup },
    ];
    let sentences = conclusions.map(|end| render::migrate::conclusion(&migration(), &end));
    assert_snapshot!(sentences.concat());
}

#[test]
fn a_migration_in_json_says_whether_it_was_applied() {
    assert_snapshot!(
        render::migrate::json(&migration(), None, &Conclusion::NotConfirmed).to_string()
    );
}

#[test]
fn a_rerun_has_a_line_for_each_action() {
    let line = |line: &JobLine| render::rerun::job_line(line, Palette::NONE);
    assert_snapshot!(job_lines().iter().map(line).collect::<String>());
}

#[test]
fn a_rerun_in_json_has_the_same_actions() {
    assert_snapshot!(json_lines(&job_lines()));
}

#[test]
fn each_end_of_a_rerun_has_its_sentence() {
    let conclusions = [
        rerun::Conclusion::NothingToRerun,
        rerun::Conclusion::NotConfirmed { planned: 1 },
        rerun::Conclusion::Ran {
            planned: 3,
            completed: 2,
        },
    ];
    assert_snapshot!(
        conclusions
            .map(|end| render::rerun::conclusion(end, 5))
            .join("\n")
    );
}
