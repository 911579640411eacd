//! One alert for one outage.

use serde_json::{Value, json};
use simulator::{Reply, Simulator};

use crate::support::*;

const PROBES: &str = "probes.a = { kind = 'command', cwd = '~', command = 'test ! -e down' }
                      probes.b = { kind = 'command', cwd = '~', command = 'test ! -e down' }\n";

fn notifying(server: &Simulator, keys: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_config(&format!(
        "{PROBES}[[notify]]\nwebhook = '${{ALERT_URL}}'\n{keys}"
    ));
    sandbox.set(
        "ALERT_URL",
        format!("{}/hook-secret-path", server.base_url()),
    );
    sandbox
}

/// One run for each letter: `x` while down, `.` while up.
fn play(sandbox: &Sandbox, line: &str, runs: &str) -> Vec<Finished> {
    let run = |state| {
        sandbox.sh(if state == 'x' {
            "touch down"
        } else {
            "rm -f down"
        });
        sandbox.run(line)
    };
    runs.chars().map(run).collect()
}

fn events(server: &Simulator) -> Vec<String> {
    server
        .requests()
        .iter()
        .map(|request| {
            format!(
                "{} {}",
                text(&request.json["event"]),
                column(&request.json["probes"], "probe").join("+")
            )
        })
        .collect()
}

#[test]
fn an_outage_is_one_alert_and_one_recovery_for_all_that_failed_together() {
    let server = serve(|_| Reply::whole(200, &[], "ok"));
    play(&notifying(&server, ""), "run --all", ".x.xxxx..");
    assert_eq!(events(&server), ["alert a+b", "recovery a+b"]);
}

#[test]
fn a_lasting_outage_reminds_and_a_lasting_unknown_or_job_alerts_too() {
    let server = serve(|_| Reply::whole(200, &[], "ok"));
    let sandbox = notifying(&server, "remind = '1ms'");
    play(&sandbox, "run large-context", "...");
    play(&sandbox, "timeout --name job 5 false", "..");
    play(&sandbox, "run -- false", "..");
    assert_eq!(
        events(&server),
        ["alert large-context", "reminder large-context", "alert job"]
    );
}

#[test]
fn an_undelivered_alert_is_sent_again() {
    let server = serve(|request| match request.index {
        0 => Reply::whole(500, &[], &request.path),
        1 => Reply::json(200, json!({"errcode": 93000, "errmsg": "invalid webhook"})),
        _ => Reply::whole(200, &[], "ok"),
    });
    let sandbox = notifying(&server, "after = 1");
    play(&sandbox, "run a", "xx")
        .into_iter()
        .for_each(|run| _ = run.exits(2).says("not delivered").never_says("hook-secret"));
    play(&sandbox, "run b", "..");
    assert_eq!(events(&server), ["alert a"; 3]);
}

#[test]
fn a_hung_webhook_changes_no_verdict_and_is_bounded() {
    let server = serve(|_| Reply::default().hang());
    let sandbox = notifying(
        &server,
        "after = 1\n[[notify]]\ncommand = 'trap \"\" TERM; sleep 60'\nafter = 1",
    );
    play(&sandbox, "run a", "x")
        .remove(0)
        .exits(2)
        .says("FAILING")
        .says("still waiting for the reply")
        .bounded_by(10_000);
    sandbox.assert_deserted();
}

#[test]
fn concurrent_runs_do_not_repeat_an_alert_and_a_command_gets_json() {
    let sandbox = Sandbox::with_config(&format!(
        "{PROBES}[[notify]]\ncommand = '(cat; echo) >> ~/alerts'\nafter = 1"
    ));
    sandbox.sh("touch down; for probe in a b a b; do \"$PR\" run $probe & done; wait");
    let alerts: Vec<Value> = sandbox
        .read("alerts")
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    let mut told: Vec<_> = alerts
        .iter()
        .flat_map(|alert| column(&alert["probes"], "probe"))
        .collect();
    told.sort_unstable();
    assert_eq!(
        (told, &alerts[0]["probes"][0]["record"]["reason"]),
        (vec!["a", "b"], &json!("exit-code"))
    );
}

#[test]
fn each_service_gets_its_own_payload() {
    for (format, pointer, constant) in [
        ("slack", "/text", ("/mrkdwn", json!(false))),
        ("feishu", "/content/text", ("/msg_type", json!("text"))),
        ("wecom", "/text/content", ("/msgtype", json!("text"))),
        ("telegram", "/text", ("/chat_id", json!("42"))),
    ] {
        let server = serve(|_| Reply::json(200, json!({"code": 0, "errcode": 0, "ok": true})));
        let sandbox = notifying(
            &server,
            &format!("format = '{format}'\nchat_id = '42'\nafter = 1"),
        );
        sandbox
            .run("run --name '<!channel>' -- false")
            .exits(2)
            .never_says("warning");
        let body = &server.requests()[0].json;
        assert_eq!(body.pointer(constant.0), Some(&constant.1));
        assert_eq!(
            text(body.pointer(pointer).unwrap()).contains("<!channel>"),
            format == "telegram"
        );
    }
    let server = serve(|_| Reply::whole(200, &[], ""));
    notifying(&server, "format = 'ntfy'")
        .run("check --notify")
        .exits(0)
        .says("delivered");
    assert!(server.requests()[0].body.contains("\nThis is a test"));
}

#[test]
fn on_change_says_nothing_except_for_the_alert_and_the_recovery() {
    let printed = play(&Sandbox::with_config(PROBES), "run a --on-change", ".xxx..");
    let first_words: Vec<_> = printed
        .iter()
        .map(|run| run.stdout.split(' ').next().unwrap())
        .collect();
    assert_eq!(first_words, ["", "", "FAILING", "", "RECOVERED", ""]);
}

#[test]
fn dead_man_monitors_are_pinged() {
    let server = serve(|_| Reply::whole(200, &[], "OK"));
    let origin = format!("http://127.0.0.1:{}", server.port());
    let sandbox = Sandbox::with_config(&format!(
        "probes.a = {{ kind = 'command', cwd = '~', command = 'test ! -e down', ping_url = '{origin}/uuid' }}\njobs.j.ping_url = '{origin}/api/push/t?status=up&msg=OK&ping='"
    ));
    play(&sandbox, "run a", ".x");
    play(&sandbox, "timeout --name j 5 false", ".");
    let paths: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.path.split("&ping").next().unwrap().to_owned())
        .collect();
    assert_eq!(
        paths,
        [
            "/uuid",
            "/uuid/fail",
            "/api/push/t?status=down&msg=exit-code"
        ]
    );
}

#[test]
fn runs_that_are_killed_are_told_of_by_the_next_run_of_anything() {
    let server = serve(|_| Reply::whole(200, &[], "ok"));
    let sandbox = notifying(&server, "");
    for _ in 0..2 {
        let running = sandbox.start("timeout --name doomed 60 sh -c 'touch ready; sleep 60'");
        sandbox.await_file("ready");
        drop(running);
        std::fs::remove_file(sandbox.path("ready")).unwrap();
    }
    crate::history::import(
        &sandbox,
        [
            past_run("imported", "deadline", 1),
            past_run("imported", "deadline", 2),
        ],
    );
    play(&sandbox, "run a", "..");
    assert_eq!(events(&server), ["alert doomed"]);
}
