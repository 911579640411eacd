//! Whatever is done to our own processes, the command's are ended and the run is recorded.

use nix::libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM};
use warden::sys::send_signal;

use super::stage::{LIMITS_MS, Stage, Subcommand};
use crate::support::{
    PROMISED_SLACK, Running, Sandbox, name_case, serve_by_model, wait_for, wait_until,
};

#[test]
fn each_interrupt_ends_the_tree_and_is_recorded() {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        for stage in Stage::all("grandchild-ignores-term", 60) {
            name_case(signal);
            let without_core_dump = format!(r#"ulimit -c 0; exec "$PR" {}"#, stage.line);
            let running = stage.sandbox.start_sh(&without_core_dump);
            stage.sandbox.await_file("ready");
            running.signal(signal);
            let code = match stage.subcommand {
                Subcommand::Run => 3,
                Subcommand::Timeout => -signal,
            };
            running.finish().exits(code);
            stage.assert_ended_as("interrupted");
        }
    }
}

fn assert_nothing_but_a_lost_record_is_left_by(kill: fn(&Running)) {
    for stage in Stage::all("grandchild-ignores-term", 60) {
        let running = stage.start();
        kill(&running);
        running.finish();
        wait_for(PROMISED_SLACK, "the tree to go", || {
            stage.sandbox.is_deserted()
        });
        assert_eq!(stage.sandbox.reasons(), ["lost"]);
    }
}

#[test]
fn a_killed_supervisor_leaves_nothing_and_one_lost_record() {
    assert_nothing_but_a_lost_record_is_left_by(|running| running.signal(SIGKILL));
}

#[test]
fn a_killed_group_leaves_nothing_and_one_lost_record() {
    assert_nothing_but_a_lost_record_is_left_by(|running| running.signal_group(SIGKILL));
}

#[test]
fn a_stopped_supervisor_changes_nothing() {
    for stage in Stage::all("ignores-term", 1) {
        let running = stage.start();
        running.signal(SIGSTOP);
        running.finish().bounded_by(LIMITS_MS);
        stage.assert_ended_as("deadline");
    }
}

#[test]
fn a_probe_that_waited_for_a_stopped_supervisor_is_not_judged() {
    let sandbox = Sandbox::new();
    let chatty = "touch ready; until [ -e go ]; do sleep 0.02; done; head -c 300000 /dev/zero";
    sandbox.write("chatty.sh", chatty);
    let running = sandbox.start("run --timeout 2s -- sh chatty.sh");
    sandbox.await_file("ready");
    running.signal(SIGSTOP);
    sandbox.write("go", "");
    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["interrupted"]);
}

#[test]
fn a_built_in_probe_ends_itself_when_supervisor_and_warden_die_together() {
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    let url = server.base_url();
    let running = sandbox.start(&format!(
        "run large-context --base-url {url} --model hang --size 400 --timeout 2s"
    ));
    wait_until("the request", || !server.requests().is_empty());

    let mut overseers = sandbox.processes();
    overseers.retain(|process| !process.command_line.contains("__probe"));
    // Both are stopped first, so that neither can react to the other's death.
    for signal in [SIGSTOP, SIGKILL] {
        for process in &overseers {
            send_signal(process.pid, signal);
        }
    }
    running.finish();

    wait_until("the probe's own alarm", || sandbox.is_deserted());
    let record = sandbox.last_record();
    assert_eq!(record["reason"], "lost");
    assert_eq!(record["process"]["cleanup"], "unconfirmed");
}
