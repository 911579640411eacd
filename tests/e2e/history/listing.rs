//! Records can be listed, shown, queried, exported and restored.

use crate::support::{Sandbox, column, llm_probe, past_run, serve_by_model};

fn with_four_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.import([
        past_run("a", "ok", 10),
        past_run("b", "deadline", 20),
        past_run("a", "slow", 3000),
        past_run("a", "auth", 5),
    ]);
    sandbox
}

fn with_two_real_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("run -- sh -c 'echo hi; exit 3'").exits(2);
    sandbox.run("timeout 5 true").exits(0);
    sandbox
}

fn export(sandbox: &Sandbox) -> String {
    sandbox.run("history --limit 0 --format json").stdout
}

#[test]
fn history_is_newest_first_and_filters() {
    let sandbox = with_four_runs();
    for (options, ids) in [
        ("", vec!["a-5", "a-10", "b-20", "a-3000"]),
        ("a --since 1d", vec!["a-5", "a-10"]),
        ("--status failing", vec!["a-5", "b-20"]),
        ("--limit 1", vec!["a-5"]),
    ] {
        let line = format!("history --format json {options}");
        let records = sandbox.run(&line).json_lines();
        assert_eq!(column(&records.into(), "id"), ids, "{options}");
    }
}

#[test]
fn show_takes_the_start_of_an_id() {
    let record = with_four_runs()
        .run("show b-2 --format json")
        .exits(0)
        .json();
    assert_eq!(record["class"], "hang");
}

#[test]
fn show_takes_a_probes_name_for_its_last_run() {
    with_four_runs().run("show a").exits(0).says("a-5");
}

#[test]
fn show_refuses_a_start_that_several_ids_share() {
    with_four_runs().run("show a-").exits(3).says("several");
}

#[test]
fn show_refuses_what_matches_nothing() {
    with_four_runs().run("show nothing").exits(3);
}

#[test]
fn an_export_restores_exactly_once() {
    let source = with_two_real_runs();
    let exported = export(&source);
    let copy = Sandbox::new();
    for _ in 0..2 {
        copy.import([exported.clone()]);
    }
    assert_eq!(copy.history(), source.history());
}

#[test]
fn an_export_with_a_bad_line_restores_nothing() {
    let exported = export(&with_two_real_runs());
    let copy = Sandbox::new();
    copy.write("broken.jsonl", exported + r#"{"schema":1}"#);
    copy.run("history --import broken.jsonl")
        .exits(3)
        .says("line 3")
        .says("missing field `id`");
    assert_eq!(copy.history().len(), 0);
}

#[test]
fn the_sql_views_answer() {
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    sandbox.run(&llm_probe(&server, "http-401")).exits(2);
    let query = "
        SELECT class || ' ' || model FROM runs JOIN attempts ON run_id = id
        WHERE attempts.started_at > datetime('now', '-1 hour')
          AND runs.started_at > datetime('now', '-1 hour')";
    assert_eq!(sandbox.query_text(query), "error http-401");
}

#[test]
fn a_retention_in_m_is_refused() {
    Sandbox::with_config("retention = '3m'")
        .run("check")
        .exits(3)
        .says("minutes or months");
}
