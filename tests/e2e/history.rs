//! `history`, `show`, `status` and the SQL views.

use serde_json::json;

use crate::support::*;

pub fn import(sandbox: &Sandbox, lines: impl IntoIterator<Item = String>) {
    sandbox.write("past.jsonl", lines.into_iter().collect::<String>());
    sandbox.run("history --import past.jsonl").exits(0);
}

#[test]
fn history_is_newest_first_and_filters() {
    let sandbox = Sandbox::new();
    import(
        &sandbox,
        [
            past_run("a", "ok", 10),
            past_run("b", "deadline", 20),
            past_run("a", "slow", 3000),
            past_run("a", "auth", 5),
        ],
    );
    for (options, ids) in [
        ("", &["a-5", "a-10", "b-20", "a-3000"][..]),
        ("a --since 1d", &["a-5", "a-10"]),
        ("--status failing", &["a-5", "b-20"]),
        ("--limit 1", &["a-5"]),
    ] {
        assert_eq!(
            column(
                &sandbox
                    .run(&format!("history --format json {options}"))
                    .json_lines()
                    .into(),
                "id"
            ),
            ids
        );
    }
    assert_eq!(
        sandbox.run("show b-2 --format json").exits(0).json()["class"],
        "hang"
    );
    sandbox.run("show a").exits(0).says("a-5");
    sandbox.run("show a-").exits(3).says("several");
    sandbox.run("show nothing").exits(3);
}

#[test]
fn an_export_restores_exactly_once_and_a_bad_line_restores_nothing() {
    let (source, copy) = (Sandbox::new(), Sandbox::new());
    source.run("run -- sh -c 'echo hi; exit 3'").exits(2);
    source.run("timeout 5 true").exits(0);
    let export = source.run("history --limit 0 --format json").stdout;
    copy.write("broken.jsonl", format!("{export}{{\"schema\":1}}"));
    copy.run("history --import broken.jsonl")
        .exits(3)
        .says("line 3")
        .says("missing field `id`");
    assert!(copy.history().is_empty());
    (0..2).for_each(|_| import(&copy, [export.clone()]));
    assert_eq!(copy.history(), source.history());
}

#[test]
fn the_summary_has_rates_percentiles_causes_and_waves() {
    let sandbox = Sandbox::new();
    let wave = [("a", 200), ("b", 210), ("c", 225)]
        .map(|(probe, minutes)| past_run(probe, "deadline", minutes));
    import(
        &sandbox,
        (1..=99)
            .map(|minutes| past_run("a", "ok", minutes))
            .chain(wave)
            .chain([past_run("a", "slept", 300), past_run("c", "auth", 900)]),
    );
    let summary = sandbox.run("history --summary --format json").json();
    let a = &summary["probes"][0];
    assert_eq!(
        (&a["runs"], &a["success_rate"], &a["duration_ms"]),
        (
            &json!(101),
            &json!(0.99),
            &json!({"p50": 50, "p95": 95, "p99": 99})
        )
    );
    assert_eq!(
        (
            column(&summary["causes"], "reason"),
            &summary["waves"][0]["jobs"]
        ),
        (vec!["deadline", "auth"], &json!(["a", "b", "c"]))
    );
    let hour = minutes_ago(900)
        .to_zoned_datetime(jiff::tz::TimeZone::UTC)
        .hour() as usize;
    assert_eq!(summary["failures_by_hour"][hour], 1);
    sandbox
        .run("history --summary")
        .says("99%")
        .says("Waves")
        .says("by hour");
}

#[test]
fn status_gives_ages_and_flags_silence() {
    let sandbox =
        Sandbox::with_config("probes.a = { kind = 'command', command = 'true', every = '1h' }");
    import(
        &sandbox,
        [
            past_run("a", "deadline", 200),
            past_run("a", "ok", 130),
            past_run("a", "overlap", 125),
        ],
    );
    sandbox
        .run("status")
        .exits(3)
        .says("overdue")
        .says("2h10m ago")
        .says("X·?");
    sandbox.run("run a").exits(0);
    assert_eq!(
        sandbox.run("status --format json").exits(0).json()["overdue"],
        false
    );
}

#[test]
fn the_sql_views_answer() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    sandbox
        .run(&crate::llm::probe(&server, "http-401"))
        .exits(2);
    let database = rusqlite::Connection::open(sandbox.state().join("history.db")).unwrap();
    let sql = "SELECT class || ' ' || model FROM runs JOIN attempts ON run_id = id WHERE attempts.started_at > datetime('now', '-1 hour') AND runs.started_at > datetime('now', '-1 hour')";
    assert_eq!(
        database
            .query_row(sql, [], |row| row.get::<_, String>(0))
            .unwrap(),
        "error http-401"
    );
}

#[test]
fn one_offs_and_retired_names_are_listed_but_alarm_nobody() {
    let sandbox = Sandbox::new();
    import(&sandbox, [past_run("renamed", "deadline", 30 * 1440)]);
    sandbox.run("run -- false").exits(2);
    sandbox
        .run("status")
        .exits(0)
        .says("(command)")
        .says("(renamed)");
    sandbox.run("status --format prometheus").says_nothing();
    sandbox.run("status command").exits(2);
}

#[test]
fn a_retention_in_m_is_refused() {
    Sandbox::with_config("retention = '3m'")
        .run("check")
        .exits(3)
        .says("minutes or months");
}

#[test]
fn what_a_later_version_stored_is_shown() {
    let sandbox = Sandbox::new();
    sandbox.run("run --name api -- false").exits(2);
    let later = "UPDATE record SET reason = 'melted', json = json_set(json, '$.reason', 'melted', '$.class', 'thermal',
                 '$.attempts[0].role', 'shadow')";
    rusqlite::Connection::open(sandbox.state().join("history.db"))
        .unwrap()
        .execute(later, [])
        .unwrap();
    for (line, code) in [
        ("status", 2),
        ("history", 0),
        ("show api", 0),
        ("status --format prometheus", 0),
    ] {
        sandbox.run(line).exits(code).says("melted");
    }
    sandbox.run("history --summary").exits(0);
    sandbox.run("report --out page.html").exits(0);
    sandbox
        .run("run --name api --on-change -- true")
        .exits(0)
        .never_says("warning");

    let restored = Sandbox::new();
    import(
        &restored,
        [
            past_run("api", "melted", 5)
                .replace("\"reason\"", "\"status\":\"degraded\",\"reason\""),
        ],
    );
    restored.run("status").exits(1).says("melted");
}
