//! One outage gives one alert.

use std::fs;

use serde_json::{Value, json};
use simulator::{Reply, Simulator};

use crate::support::{
    Finished, Sandbox, assert_mentions, column, origin, parse_lines, past_run, serve, text,
};

const PROBES: &str = "
    probes.a = { kind = 'command', cwd = '~', command = 'test ! -e down' }
    probes.b = { kind = 'command', cwd = '~', command = 'test ! -e down' }
";

const REMINDING: &str = "remind = '1ms'";

fn accepting_webhook() -> Simulator {
    serve(|_| Reply::whole(200, &[], "ok"))
}

/// `keys` go into the table of the webhook.
fn notifying(webhook: &Simulator, keys: &str) -> Sandbox {
    let channel = "[[notify]]\nwebhook = '${ALERT_URL}'";
    let mut sandbox = Sandbox::with_config(&format!("{PROBES}{channel}\n{keys}"));
    let url = format!("{}/hook-secret-path", webhook.base_url());
    sandbox.set("ALERT_URL", url);
    sandbox
}

/// Runs `line` once for each letter of `timeline`. The probes are down at `x`, and up at `.`.
fn play(sandbox: &Sandbox, line: &str, timeline: &str) -> Vec<Finished> {
    let mut runs = Vec::new();
    for state in timeline.chars() {
        if state == 'x' {
            sandbox.sh("touch down");
        } else {
            sandbox.sh("rm -f down");
        }
        runs.push(sandbox.run(line));
    }
    runs
}

/// Describes each message that the webhook got, as in `alert a+b`.
fn events(webhook: &Simulator) -> Vec<String> {
    let mut events = Vec::new();
    for request in webhook.requests() {
        let event = text(&request.json["event"]);
        let probes = column(&request.json["probes"], "probe").join("+");
        events.push(format!("{event} {probes}"));
    }
    events
}

#[test]
fn an_outage_is_one_alert_and_one_recovery_for_all_that_failed_together() {
    let webhook = accepting_webhook();
    play(&notifying(&webhook, ""), "run --all", ".x.xxxx..");
    assert_eq!(events(&webhook), ["alert a+b", "recovery a+b"]);
}

#[test]
fn a_lasting_unknown_alerts_and_then_reminds() {
    let webhook = accepting_webhook();
    play(&notifying(&webhook, REMINDING), "run large-context", "...");
    assert_eq!(
        events(&webhook),
        ["alert large-context", "reminder large-context"]
    );
}

#[test]
fn a_failing_job_alerts_and_reminds_of_no_other_outage() {
    let webhook = accepting_webhook();
    let sandbox = notifying(&webhook, REMINDING);
    play(&sandbox, "run large-context", "..");
    play(&sandbox, "timeout --name job 5 false", "..");
    assert_eq!(events(&webhook), ["alert large-context", "alert job"]);
}

#[test]
fn a_run_with_no_name_neither_alerts_nor_reminds() {
    let webhook = accepting_webhook();
    let sandbox = notifying(&webhook, REMINDING);
    play(&sandbox, "timeout --name job 5 false", "..");
    play(&sandbox, "run -- false", "..");
    assert_eq!(events(&webhook), ["alert job"]);
}

#[test]
fn an_undelivered_alert_is_sent_again() {
    let webhook = serve(|request| match request.index {
        0 => Reply::whole(500, &[], &request.path),
        1 => Reply::json(200, json!({"errcode": 93000, "errmsg": "invalid webhook"})),
        _ => Reply::whole(200, &[], "ok"),
    });
    let sandbox = notifying(&webhook, "after = 1");
    for run in play(&sandbox, "run a", "xx") {
        run.exits(2).says("not delivered").never_says("hook-secret");
    }
    play(&sandbox, "run b", "..");
    assert_eq!(events(&webhook), ["alert a"; 3]);
}

#[test]
fn a_hung_channel_changes_no_verdict_and_is_bounded() {
    let webhook = serve(|_| Reply::default().hang());
    let keys = r#"after = 1
        [[notify]]
        command = 'trap "" TERM; sleep 60'
        after = 1"#;
    let sandbox = notifying(&webhook, keys);
    sandbox.write("down", "");
    sandbox
        .run("run a")
        .exits(2)
        .says("FAILING")
        .says("still waiting for the reply")
        .bounded_by(10_000);
    sandbox.assert_deserted();
}

#[test]
fn concurrent_runs_tell_a_command_of_each_failure_once() {
    let channel = "[[notify]]\ncommand = '(cat; echo) >> ~/alerts'\nafter = 1";
    let sandbox = Sandbox::with_config(&format!("{PROBES}{channel}"));
    sandbox.sh(r#"touch down; for probe in a b a b; do "$PR" run $probe & done; wait"#);

    let alerts = parse_lines(&sandbox.read("alerts"));
    let mut told: Vec<_> = alerts
        .iter()
        .flat_map(|alert| column(&alert["probes"], "probe"))
        .collect();
    told.sort_unstable();
    assert_eq!(told, ["a", "b"]);
    assert_eq!(alerts[0]["probes"][0]["record"]["reason"], "exit-code");
}

/// Gives what a chat service is sent about a probe whose name would call everybody in a channel.
fn payload_for(service: &str) -> Value {
    let webhook = serve(|_| Reply::json(200, json!({"code": 0, "errcode": 0, "ok": true})));
    let keys = format!("format = '{service}'\nchat_id = '42'\nafter = 1");
    notifying(&webhook, &keys)
        .run("run --name '<!channel>' -- false")
        .exits(2)
        .never_says("warning");
    webhook.requests().remove(0).json
}

#[test]
fn slack_gets_plain_text_with_no_mention() {
    let payload = payload_for("slack");
    assert_eq!(payload["mrkdwn"], false);
    assert!(!text(&payload["text"]).contains("<!channel>"));
}

#[test]
fn feishu_gets_a_text_message_with_no_mention() {
    let payload = payload_for("feishu");
    assert_eq!(payload["msg_type"], "text");
    assert!(!text(&payload["content"]["text"]).contains("<!channel>"));
}

#[test]
fn wecom_gets_a_text_message_with_no_mention() {
    let payload = payload_for("wecom");
    assert_eq!(payload["msgtype"], "text");
    assert!(!text(&payload["text"]["content"]).contains("<!channel>"));
}

#[test]
fn telegram_gets_its_chat_id_and_the_text_as_it_is() {
    let payload = payload_for("telegram");
    assert_eq!(payload["chat_id"], "42");
    assert_mentions(&payload["text"], "<!channel>");
}

#[test]
fn ntfy_gets_the_text_as_the_body() {
    let webhook = serve(|_| Reply::whole(200, &[], ""));
    notifying(&webhook, "format = 'ntfy'")
        .run("check --notify")
        .exits(0)
        .says("delivered");
    assert!(webhook.requests()[0].body.contains("\nThis is a test"));
}

#[test]
fn on_change_says_nothing_except_for_the_alert_and_the_recovery() {
    let runs = play(&Sandbox::with_config(PROBES), "run a --on-change", ".xxx..");
    let first_words: Vec<_> = runs
        .iter()
        .map(|run| run.stdout.split(' ').next().unwrap())
        .collect();
    assert_eq!(first_words, ["", "", "FAILING", "", "RECOVERED", ""]);
}

#[test]
fn dead_man_monitors_are_pinged() {
    let monitor = serve(|_| Reply::whole(200, &[], "OK"));
    let origin = origin(&monitor);
    let sandbox = Sandbox::with_config(&format!(
        "[probes.a]
         kind = 'command'
         cwd = '~'
         command = 'test ! -e down'
         ping_url = '{origin}/uuid'
         [jobs.j]
         ping_url = '{origin}/api/push/t?status=up&msg=OK&ping='"
    ));
    play(&sandbox, "run a", ".x");
    play(&sandbox, "timeout --name j 5 false", ".");

    let pings = monitor.requests();
    let paths: Vec<_> = pings
        .iter()
        .map(|ping| ping.path.split("&ping").next().unwrap())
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
fn the_next_run_of_anything_tells_of_killed_runs_but_not_of_imported_ones() {
    let webhook = accepting_webhook();
    let sandbox = notifying(&webhook, "");
    for _ in 0..2 {
        let running = sandbox.start("timeout --name doomed 60 sh -c 'touch ready; sleep 60'");
        sandbox.await_file("ready");
        drop(running);
        fs::remove_file(sandbox.path("ready")).unwrap();
    }
    sandbox.import([
        past_run("imported", "deadline", 1),
        past_run("imported", "deadline", 2),
    ]);
    play(&sandbox, "run a", "..");
    assert_eq!(events(&webhook), ["alert doomed"]);
}
