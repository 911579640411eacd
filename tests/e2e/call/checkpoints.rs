//! Work that is done is neither repeated nor lost.

use nix::libc::SIGKILL;
use simulator::{Reply, Simulator, wire};

use super::units::{calling, echo, prompt, with_units};
use crate::support::{Switch, provider_chain, serve, text, wait_until};

const CALL_ALL: &str = "call a b c --out out";

/// Starts a provider that hangs on the unit `b` until it is healed.
fn hanging_on_b(healed: Switch) -> Simulator {
    serve(move |request| {
        if prompt(request) == "b" && !healed.is_on() {
            Reply::stream().hang()
        } else {
            echo(request)
        }
    })
}

#[test]
fn a_killed_call_resumes_without_repeating_or_losing_a_unit() {
    let healed = Switch::default();
    let server = hanging_on_b(healed.clone());
    let sandbox = calling(&server);
    let running = sandbox.start(CALL_ALL);
    wait_until("the second request", || server.requests().len() == 2);
    assert_eq!(sandbox.read("out/b.request.json"), r#"{"prompt":"b"}"#);
    running.signal(SIGKILL);
    running.finish();

    healed.turn_on();
    sandbox
        .run(CALL_ALL)
        .exits(0)
        .says("3 of 3 units done (1 skipped");
    let requests = server.requests();
    let prompts: Vec<_> = requests.iter().map(prompt).collect();
    assert_eq!(prompts, ["a", "b", "b", "c"]);
    assert_eq!(sandbox.read("out/a.reply"), "re: a");
    assert_eq!(sandbox.read("out/b.reply"), "re: b");
    assert_eq!(sandbox.read("out/c.reply"), "re: c");
    assert_eq!(sandbox.reasons(), ["ok", "lost", "ok", "ok"]);
}

#[test]
fn a_second_call_on_the_same_folder_is_refused() {
    let server = hanging_on_b(Switch::default());
    let sandbox = calling(&server);
    let running = sandbox.start(CALL_ALL);
    wait_until("the second request", || server.requests().len() == 2);
    sandbox.run(CALL_ALL).exits(3).says("another `call`");
    running.signal(SIGKILL);
    running.finish();
    assert_eq!(server.requests().len(), 2);
    assert_eq!(sandbox.reasons(), ["ok", "lost"]);
}

#[test]
fn only_a_unit_that_changed_is_asked_again() {
    let server = serve(echo);
    let sandbox = calling(&server);
    sandbox.run(CALL_ALL).exits(0);
    sandbox.write("a", "changed");
    assert_eq!(sandbox.record(CALL_ALL)["kind"], "call");
    assert_eq!(sandbox.read("out/a.reply"), "re: changed");
    assert_eq!(sandbox.read("out/a.reply.previous"), "re: a");
}

#[test]
fn a_unit_that_keeps_timing_out_ends_in_a_partial_report() {
    let server = hanging_on_b(Switch::default());
    let sandbox = calling(&server);
    sandbox
        .run("call a b c --out out --attempt-timeout 1s")
        .exits(2)
        .says("Partial result: 2 of 3")
        .says("done  c")
        .says("left  b: deadline; split it");
    assert_eq!(server.requests().len(), 4);
    assert!(!sandbox.has("out/b.reply"));
}

#[test]
fn a_reply_by_another_model_is_called_so_and_can_be_asked_again() {
    let server = serve(|request| wire::answer(request, text(&request.json["model"]), Some(9)));
    let sandbox = with_units(&provider_chain(&server, &["old"]));
    sandbox.run("call a --out out").exits(0);
    sandbox
        .run("call a --out out")
        .exits(0)
        .never_says("answered by");
    sandbox
        .run("call a b --out out --model new")
        .exits(0)
        .says("a was answered by p0 old")
        .says("add --again");
    sandbox
        .run("call a b --out out --model new --again")
        .exits(0)
        .says("1 skipped")
        .never_says("answered by");
    assert_eq!(sandbox.read("out/a.reply"), "new");
    assert_eq!(sandbox.read("out/a.reply.previous"), "old");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn no_reply_is_ever_overwritten() {
    let server = serve(echo);
    let sandbox = calling(&server);
    for folder in ["w", "x", "y", "z"] {
        sandbox.write(&format!("{folder}/01.txt"), folder);
        sandbox
            .run(&format!("call {folder}/01.txt --out out"))
            .exits(0);
    }
    assert_eq!(sandbox.read("out/01.txt.reply.previous.1"), "re: w");
    assert_eq!(sandbox.read("out/01.txt.reply.previous.2"), "re: x");
    assert_eq!(sandbox.read("out/01.txt.reply.previous"), "re: y");
    assert_eq!(sandbox.read("out/01.txt.reply"), "re: z");
}

#[test]
fn an_input_that_is_only_named_like_our_output_is_sent() {
    let server = serve(echo);
    let sandbox = calling(&server);
    sandbox.write("out/run.error", "why");
    sandbox.write("out/b.previous.txt", "how");
    for ending in ["2 of 2 units done\n", "2 of 2 units done (2 skipped"] {
        sandbox
            .sh(r#""$PR" call out/* --out out"#)
            .exits(0)
            .says(ending);
    }
}

#[test]
fn asking_again_says_why_the_new_provider_cannot_be_asked() {
    let server = serve(echo);
    let sandbox = calling(&server);
    sandbox.run(CALL_ALL).exits(0);
    sandbox
        .run(&format!(
            "{CALL_ALL} --again --model other --api-key-env UNSET"
        ))
        .exits(3)
        .says("UNSET is not set");
}
