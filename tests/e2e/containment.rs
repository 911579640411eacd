//! Nothing outlives its deadline, through `run` and `timeout` alike.

use std::time::Duration;

use nix::libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM};
use warden::sys::{IS_MACOS, send_signal};

use crate::support::*;

const LIMITS_MS: u64 = 1300;
/// `timeout` leaves these running unless it is told not to.
const DAEMONS: [&str; 2] = ["leaves-a-daemon", "forks-into-new-sessions"];
const ENTRIES: [&str; 2] = ["run act", "timeout -k 0.3 1 ./actor"];

/// For each way in, as this user and as an ordinary one: a sandbox, and the line that runs the act in it.
fn stages(act: &str, seconds: u32) -> impl Iterator<Item = (Sandbox, String)> {
    let users = if is_root() {
        &[Sandbox::new, Sandbox::unprivileged][..]
    } else {
        &[Sandbox::new as fn() -> Sandbox]
    };
    users.iter().flat_map(|make| ENTRIES.map(|entry| (make(), entry))).map(move |(sandbox, entry)| {
        sandbox.adopt(&ACTOR);
        sandbox.configure(&format!("[probes.act]\nkind='command'\ncommand=['./actor', '{act}']\ncwd='~'\ntimeout='{seconds}s'\nkill_after='300ms'"));
        let option = if DAEMONS.contains(&act) { "--kill-leftovers " } else { "" };
        (sandbox, entry.replace("1 ./actor", &format!("{option}{seconds} ./actor {act}")))
    })
}

fn assert_contained(scene: Option<&str>, act: &str, reason: &str) {
    for (sandbox, line) in stages(act, 1) {
        let prefix = scene
            .map(|scene| format!("./actor {scene}"))
            .unwrap_or_default();
        sandbox
            .sh(&format!("exec {prefix} \"$PR\" {line}"))
            .bounded_by(LIMITS_MS);
        sandbox.assert_deserted();
        let [record] = &sandbox.history()[..] else {
            panic!("{line}: not exactly one record")
        };
        assert_eq!(
            [&record["reason"], &record["process"]["cleanup"]],
            [reason, "confirmed"],
            "{line}: {record:#}"
        );
    }
}

macro_rules! contained {
    ($($name:ident: $($scene:literal,)? [$act:literal] => $reason:literal;)*) => {
        $(#[test] fn $name() { assert_contained(None$(.or(Some($scene)))?, $act, $reason) })*
    };
}

contained! {
    a_hang: ["hangs"] => "deadline";
    ignoring_term: ["ignores-term"] => "deadline";
    stopping_itself: ["stops-itself"] => "deadline";
    blocking_in_c_with_signals_masked: ["blocks-in-recv"] => "deadline";
    closing_its_output: ["closes-output"] => "deadline";
    flooding_its_output: ["floods"] => "deadline";
    two_hundred_children: ["starts-200"] => "deadline";
    a_grandchild_that_ignores_term: ["grandchild-ignores-term"] => "deadline";
    a_grandchild_in_a_new_session: ["grandchild-calls-setsid"] => "deadline";
    a_child_left_behind: ["leaves-a-child"] => "leaked";
    stopping_its_parent: ["stops-its-parent"] => "deadline";
    stopping_its_parent_again_and_again: ["keeps-stopping-its-parent"] => "deadline";
    killing_its_parent: ["kills-its-parent"] => "probe-error";
    inheriting_sigchld_ignored: "with-sigchld-ignored", ["leaves-a-child"] => "leaked";
    inheriting_blocked_signals: "with-signals-blocked", ["hangs"] => "deadline";
    inheriting_a_stray_stdout: "with-stray-stdout", ["grandchild-ignores-term"] => "deadline";
    portable_tracking_of_a_new_session: "without-subreaper", ["grandchild-calls-setsid"] => "deadline";
    portable_tracking_of_a_leftover: "without-subreaper", ["leaves-a-child"] => "leaked";
    portable_tracking_of_many: "without-subreaper", ["starts-200"] => "deadline";
    portable_tracking_of_one_that_ignores_term: "without-subreaper", ["grandchild-ignores-term"] => "deadline";
}

// These slip between two looks, so only a subreaper can promise to catch them.
#[cfg(target_os = "linux")]
contained! {
    a_daemon: ["leaves-a-daemon"] => "leaked";
    a_chain_of_forks: ["forks-in-a-chain"] => "leaked";
    a_chain_of_new_sessions: ["forks-into-new-sessions"] => "leaked";
}

#[test]
fn each_interrupt_ends_the_tree_and_is_recorded() {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        for (sandbox, line) in stages("grandchild-ignores-term", 60) {
            let running =
                sandbox.spawn(&mut sandbox.shell(&format!("ulimit -c 0; exec \"$PR\" {line}")));
            sandbox.await_file("ready");
            running.signal(signal);
            running
                .finish()
                .exits(if line.starts_with("run") { 3 } else { -signal });
            sandbox.assert_deserted();
            assert_eq!(
                sandbox.reasons(),
                ["interrupted"],
                "{line}, signal {signal}"
            );
        }
    }
}

#[test]
fn a_killed_supervisor_or_group_leaves_nothing_and_one_lost_record() {
    for sign in [1, -1] {
        for (sandbox, line) in stages("grandchild-ignores-term", 60) {
            let running = sandbox.start(&line);
            sandbox.await_file("ready");
            send_signal(sign * running.pid(), SIGKILL);
            running.finish();
            wait_for(PROMISED_SLACK, "the tree to go", || sandbox.is_deserted());
            assert_eq!(sandbox.reasons(), ["lost"]);
        }
    }
}

#[test]
fn a_stopped_supervisor_changes_nothing() {
    for (sandbox, line) in stages("ignores-term", 1) {
        let running = sandbox.start(&line);
        sandbox.await_file("ready");
        running.signal(SIGSTOP);
        running.finish().bounded_by(LIMITS_MS);
        sandbox.assert_deserted();
        assert_eq!(sandbox.reasons(), ["deadline"]);
    }
}

#[test]
fn a_stalled_reader_does_not_delay_the_deadline() {
    for (sandbox, line) in stages("floods", 1) {
        let (_unread, writer) = std::io::pipe().unwrap();
        sandbox
            .spawn(
                sandbox
                    .command(&line)
                    .stdout(writer.try_clone().unwrap())
                    .stderr(writer),
            )
            .finish()
            .bounded_by(LIMITS_MS);
        sandbox.assert_deserted();
        assert_eq!(sandbox.reasons(), ["deadline"]);
    }
}

#[test]
fn a_reader_that_went_away_changes_no_verdict() {
    for (sandbox, line) in stages("floods", 1) {
        let (_, writer) = std::io::pipe().unwrap();
        let (code, reason) = if line.starts_with("run") {
            (2, "deadline")
        } else {
            (-nix::libc::SIGPIPE, "signal")
        };
        sandbox
            .spawn(sandbox.command(&line).stdout(writer))
            .finish()
            .exits(code);
        sandbox.assert_deserted();
        assert_eq!(sandbox.reasons(), [reason]);
    }
}

#[test]
fn a_built_in_probe_ends_itself_when_supervisor_and_warden_die_together() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    let running = sandbox.start(&format!(
        "run large-context --base-url {} --model hang --size 400 --timeout 2s",
        server.base_url()
    ));
    wait_until("the request", || !server.requests().is_empty());
    let ours: Vec<_> = sandbox
        .processes()
        .into_iter()
        .filter(|(_, line)| !line.contains("__probe"))
        .collect();
    [SIGSTOP, SIGKILL]
        .into_iter()
        .for_each(|signal| ours.iter().for_each(|(pid, _)| send_signal(*pid, signal)));
    running.finish();
    wait_until("the probe's own alarm", || sandbox.is_deserted());
    let record = &sandbox.history()[0];
    assert_eq!(
        [&record["reason"], &record["process"]["cleanup"]],
        ["lost", "unconfirmed"]
    );
}

#[test]
fn replacing_the_binary_mid_run_is_harmless() {
    let (mut sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    sandbox.binary = sandbox.adopt(BINARY.as_ref());
    // macOS starts the file that is at the path, so there the replacement has to be a real one.
    let replace = if IS_MACOS {
        "cp probe-runner new"
    } else {
        "echo broken > new"
    };
    sandbox.configure(&format!(
        "probes.upgrade = {{ kind = 'command', cwd = '~', command = '{replace} && mv new probe-runner' }}\nprobes.after = {{ kind = 'http', url = 'http://127.0.0.1:{}/health' }}",
        server.port()
    ));
    sandbox.run("run --all --jobs 1").exits(0).says("2 ok");
}

#[test]
fn children_that_we_inherited_are_not_ours_to_kill() {
    let sandbox = Sandbox::new();
    sandbox.adopt(&ACTOR);
    sandbox
        .sh("sleep 30 >/dev/null 2>&1 & exec \"$PR\" run -- ./actor kills-its-parent")
        .exits(3);
    assert_eq!(sandbox.kill_survivors(), ["sleep 30"]);
}

#[test]
fn a_low_limit_on_descriptors_or_processes_gives_a_result() {
    let sandbox = Sandbox::unprivileged();
    sandbox.configure(
        &(0..40)
            .map(|index| format!("probes.p{index} = {{ kind = 'command', command = ['true'] }}\n"))
            .collect::<String>(),
    );
    sandbox
        .sh("ulimit -n 48; exec \"$PR\" run --all --jobs 64")
        .exits(0)
        .says("40 ok");
    sandbox
        .sh("ulimit -n 10; exec \"$PR\" run --all")
        .exits(3)
        .says("ulimit -n");
    sandbox
        .sh("exec bash -c 'ulimit -u 1; exec \"$PR\" run p0'")
        .exits(3)
        .says("probe-error");
    sandbox
        .sh("exec bash -c 'ulimit -u 1; exec \"$PR\" timeout 5 true'")
        .exits(125)
        .says("cannot");
}

#[cfg(target_os = "linux")]
#[test]
fn a_gigabyte_of_output_takes_no_memory() {
    let field = |pid: i32, name: &str| -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        status
            .lines()
            .find_map(|line| {
                line.strip_prefix(name)?
                    .split_whitespace()
                    .next()?
                    .parse()
                    .ok()
            })
            .unwrap()
    };
    for line in [
        "exec \"$PR\" run --expect Done -- ./actor writes-a-gigabyte",
        "\"$PR\" timeout 60 ./actor writes-a-gigabyte | cat >/dev/null",
    ] {
        let sandbox = Sandbox::new();
        sandbox.adopt(&ACTOR);
        let running = sandbox.spawn(&mut sandbox.shell(line));
        sandbox.await_file("written");
        // The unoptimised test build's own code is larger than the limit, so it is left out.
        let peaks: Vec<_> = sandbox
            .processes()
            .iter()
            .map(|(pid, _)| field(*pid, "VmHWM:") - field(*pid, "RssFile:"))
            .collect();
        send_signal(-running.pid(), SIGTERM);
        wait_until("the end", || sandbox.is_deserted());
        assert!(
            peaks.len() >= 3 && peaks.iter().all(|kib| *kib < 6 << 10),
            "{line}: {peaks:?}"
        );
    }
}

#[test]
fn portable_tracking_finds_a_leftover_in_a_shared_group_and_spares_the_pipeline() {
    let sandbox = Sandbox::new();
    sandbox.adopt(&ACTOR);
    // Only a descendant that was seen is known to be ours, so its parent stays for a few looks.
    sandbox
        .sh("./actor without-subreaper \"$PR\" timeout --foreground 9 sh -c 'sleep 60 & sleep 0.5' | (cat; echo spared)")
        .says("spared");
    sandbox.assert_deserted();
    assert_eq!(sandbox.reasons(), ["leaked"]);
}

#[test]
fn portable_tracking_spares_an_unrelated_orphan_in_a_shared_group() {
    let sandbox = Sandbox::new();
    sandbox.adopt(&ACTOR);
    sandbox.write(
        "job.sh",
        "touch ready; until [ -e go ]; do sleep 0.02; done",
    );
    let script = r#"./actor without-subreaper "$PR" timeout --foreground 20 sh job.sh &
        until [ -e ready ]; do sleep 0.02; done
        (sleep 61 >/dev/null 2>&1 &); touch go; wait"#;
    sandbox.sh(script).exits(0).says_nothing();
    assert_eq!(sandbox.kill_survivors(), ["sleep 61"]);
}

#[test]
fn portable_tracking_does_not_confirm_while_something_holds_the_output() {
    for line in ["run --", "timeout --kill-leftovers 9"] {
        let sandbox = Sandbox::new();
        sandbox.adopt(&ACTOR);
        sandbox.sh(&format!(
            "./actor without-subreaper \"$PR\" {line} ./actor escapes-at-once"
        ));
        let is_confirmed = sandbox.history()[0]["process"]["cleanup"] == "confirmed";
        assert_eq!(sandbox.kill_survivors().is_empty(), is_confirmed, "{line}");
    }
}

#[test]
fn the_bound_holds_without_the_time_allowed_for_recording() {
    let bound = Duration::from_millis(LIMITS_MS) + CLEANUP_SLACK;
    for act in [
        "ignores-term",
        "grandchild-ignores-term",
        "starts-200",
        "floods",
        "keeps-stopping-its-parent",
    ] {
        for (sandbox, line) in stages(act, 1).take(ENTRIES.len()) {
            // The store cannot be opened, so it adds no time.
            let line = format!("--state-dir /dev/null/none {line}");
            // Other tests share the cores, so one run in three must keep to it.
            let mut times = Vec::new();
            while times.len() < 3 && times.last().is_none_or(|took| *took > bound) {
                times.push(sandbox.run(&line).took);
            }
            assert!(times.last() <= Some(&bound), "{act}, {line}: {times:?}");
        }
    }
}

#[test]
fn a_probe_that_waited_for_a_stopped_supervisor_is_not_judged() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "chatty.sh",
        "touch ready; until [ -e go ]; do sleep 0.02; done; head -c 300000 /dev/zero",
    );
    let running = sandbox.start("run --timeout 2s -- sh chatty.sh");
    sandbox.await_file("ready");
    running.signal(SIGSTOP);
    sandbox.write("go", "");
    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["interrupted"]);
}
