//! The three-signal zombie check.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use crate::support::*;

fn age(sandbox: &Sandbox, name: &str, hours: u64) {
    File::open(sandbox.path(name))
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(hours * 3600))
        .unwrap();
}

fn probe(keys: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "[probes.inbox]\nkind = 'heartbeat'\nfile = '~/beat'\n{keys}"
    ))
}

#[test]
fn the_three_signals_decide_together() {
    let worker = Sandbox::new();
    let _alive = worker.spawn(worker.program("sleep").arg("61.25"));
    let (output, alive, gone) = (
        "output = '~/out/**/*.md'\n",
        r"process = 'sleep 61\.25'",
        "process = 'no_such_pipeline'",
    );
    for (beat_hours, output_hours, keys, reason) in [
        (Some(0), 9, format!("{output}{gone}"), "ok"),
        (
            Some(0),
            9,
            format!("{output}output_max_age = '3h'"),
            "empty",
        ),
        (Some(9), 0, format!("{output}{gone}"), "ok"),
        (Some(9), 9, format!("{output}{alive}"), "stuck"),
        (Some(9), 0, alive.to_owned(), "stuck"),
        (Some(9), 9, format!("{output}{gone}"), "zombie"),
        (Some(9), 9, output.to_owned(), "stale"),
        (None, 0, String::new(), "stale"),
    ] {
        let sandbox = probe(&keys);
        beat_hours.into_iter().for_each(|hours| {
            _ = sandbox.write("beat", minutes_ago(hours * 60).as_second().to_string())
        });
        sandbox.write("out/2027/a.md", "");
        age(&sandbox, "out/2027/a.md", output_hours);
        let details = &sandbox.expect("run inbox", reason)["details"];
        assert_eq!(
            ["heartbeat", "output", "process"].map(|signal| details[signal].is_string()),
            [true, keys.contains("output"), keys.contains("process")]
        );
    }
}

#[test]
fn our_own_processes_and_shell_never_count_as_the_job() {
    let sandbox = Sandbox::with_config(
        "probes.odd_pipeline = { kind = 'heartbeat', file = '~/beat', process = 'odd_pipeline' }",
    );
    sandbox.script(
        "check_odd_pipeline.sh",
        "\"$PR\" run odd_pipeline | (cat; true)",
    );
    sandbox.sh("sh check_odd_pipeline.sh; true").says("zombie");
    sandbox
        .sh(r#""$PR" run odd_pipeline | tee odd_pipeline.log"#)
        .says("zombie");
    sandbox
        .sh("sh check_odd_pipeline.sh | tee odd_pipeline.log")
        .says("zombie");
    sandbox.script("odd_pipeline.sh", "echo > up; read -r _ < stop");
    let beside_the_job =
        r#"mkfifo up stop; sh odd_pipeline.sh & cat up; "$PR" run odd_pipeline; echo > stop"#;
    sandbox.sh(beside_the_job).says("stuck");
}

#[test]
fn a_pid_file_is_believed_only_for_a_process_older_than_it() {
    let sandbox = probe("pid_file = '~/pid'");
    sandbox.expect("run inbox", "zombie");
    sandbox.write("pid", format!("{}\r\n", std::process::id()));
    sandbox.expect("run inbox", "stuck");
    age(&sandbox, "pid", 99);
    sandbox.expect("run inbox", "zombie");
}

#[test]
fn the_time_is_read_as_scripts_write_it() {
    let mut sandbox = probe("max_age = '10m'");
    sandbox.set("TZ", "CST-8");
    for writer in [
        "date",
        "date +%s",
        "date +%s000",
        "date -u +%FT%TZ",
        "date '+%F %T'",
        "printf '\\357\\273\\277%s\\r\\n\\r\\n' \"$(date)\"",
        ":",
    ] {
        sandbox.sh(&format!("{writer} > beat")).exits(0);
        sandbox.expect("run inbox", "ok");
    }
    age(&sandbox, "beat", 1);
    sandbox.expect("run inbox", "stale");
    for (content, cause) in [
        ("01/02/2027 10:00", "is not epoch"),
        ("Sat Jan  2 02:20:41 EST 2027", "ambiguous"),
        (&minutes_ago(-480).to_string(), "future"),
    ] {
        sandbox.write("beat", content);
        assert_mentions(&sandbox.expect("run inbox", "config")["summary"], cause);
    }
    sandbox
        .configure("probes.inbox = { kind = 'heartbeat', file = '~/beat', time_from = 'mtime' }");
    sandbox.expect("run inbox", "ok");
}

#[test]
fn a_file_that_blocks_on_open_is_a_deadline() {
    let sandbox = probe("timeout = '500ms'");
    sandbox.sh("mkfifo beat").exits(0);
    sandbox
        .run("run inbox")
        .exits(2)
        .says("still reading the heartbeat file")
        .bounded_by(1500);
    sandbox.assert_deserted();
}

#[test]
fn a_hundred_thousand_files_fit_in_the_default_timeout() {
    let sandbox = probe("output = '~/out/**/*.md'");
    for folder in 0..100 {
        let first = sandbox.write(&format!("out/{folder}/0.md"), "");
        (1..1000).for_each(|index| {
            std::fs::hard_link(&first, first.with_file_name(format!("{index}.md"))).unwrap()
        });
    }
    assert_eq!(
        sandbox.expect("run inbox", "ok")["metrics"]["output_files"],
        100_000
    );
}

#[test]
fn output_that_cannot_be_read_is_not_called_frozen() {
    for (pattern, closed) in [
        ("~/out", "out"),
        ("~/out/*/a.md", "out/2027"),
        ("~/out/2027/a.md", "out"),
        ("~/out/**/*.md", "out/2027"),
    ] {
        let sandbox = Sandbox::unprivileged();
        sandbox.configure(&format!(
            "probes.inbox = {{ kind = 'heartbeat', file = '~/beat', process = 'no_such_pipeline', output = '{pattern}' }}"
        ));
        sandbox
            .sh(&format!(
                "mkdir -p out/2027; touch out/2027/a.md; chmod 0 {closed}"
            ))
            .exits(0);
        assert_mentions(
            &sandbox.expect("run inbox", "config")["summary"],
            "cannot read the output",
        );
        sandbox.write("beat", "");
        sandbox.expect("run inbox", "ok");
        sandbox.sh(&format!("chmod 700 {closed}")).exits(0);
    }
}

#[test]
fn a_hermes_jobs_output_that_cannot_be_read_is_not_passed() {
    let (sandbox, server) = (Sandbox::unprivileged(), serve(simulator::by_model));
    crate::hermes::furnish(&sandbox, &server);
    sandbox.write(
        ".hermes/cron/jobs.json",
        r#"{"jobs": [{"id": "a1", "name": "digest"}]}"#,
    );
    let output = sandbox.write(".hermes/cron/output/a1/run.md", "");
    sandbox.expect("run hermes-cron", "ok");
    let set_mode = |mode| {
        std::fs::set_permissions(output.parent().unwrap(), PermissionsExt::from_mode(mode)).unwrap()
    };
    set_mode(0o000);
    sandbox.expect("run hermes-cron", "config");
    set_mode(0o700);
}
