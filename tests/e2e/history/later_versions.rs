//! Records may hold values that only a later version knows.

use serde_json::{Value, json};

use crate::support::{Sandbox, past_run};

fn with_an_unknown_reason() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("run --name api -- false").exits(2);
    let update = "
        UPDATE record SET reason = 'melted', json = json_set(
            json, '$.reason', 'melted', '$.class', 'thermal', '$.attempts[0].role', 'shadow'
        )";
    sandbox.database().execute(update, []).unwrap();
    sandbox
}

#[test]
fn an_unknown_reason_is_shown() {
    let sandbox = with_an_unknown_reason();
    for (line, code) in [
        ("status", 2),
        ("history", 0),
        ("show api", 0),
        ("status --format prometheus", 0),
    ] {
        sandbox.run(line).exits(code).says("melted");
    }
}

#[test]
fn an_unknown_reason_stops_no_summary_or_report() {
    let sandbox = with_an_unknown_reason();
    sandbox.run("history --summary").exits(0);
    sandbox.run("report --out page.html").exits(0);
}

#[test]
fn an_unknown_reason_does_not_trouble_the_next_run() {
    with_an_unknown_reason()
        .run("run --name api --on-change -- true")
        .exits(0)
        .never_says("warning");
}

#[test]
fn an_imported_unknown_reason_keeps_its_status() {
    let mut record: Value = past_run("api", "melted", 5).parse().unwrap();
    record["status"] = json!("degraded");
    let sandbox = Sandbox::new();
    sandbox.import([format!("{record}\n")]);
    sandbox.run("status").exits(1).says("melted");
}
