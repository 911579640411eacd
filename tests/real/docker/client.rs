//! A job may run `docker exec` itself, and what that starts is then ours to end.

use crate::container::{BUSYBOX, Container, with_docker_client};
use crate::support::{Sandbox, assert_mentions};

/// Gives a container, and a sandbox in whose shell `$C` names it.
fn container_and_sandbox() -> (Container, Sandbox) {
    let container = Container::idle(BUSYBOX);
    let mut sandbox = with_docker_client(Sandbox::with_config(
        "[probes.string]
         kind = 'command'
         timeout = '2s'
         command = 'docker exec $C sleep 300'",
    ));
    sandbox.set("C", &container.name);
    (container, sandbox)
}

/// Runs `line` to its deadline, checks the recorded cleanup, and counts what is left inside.
#[track_caller]
fn survivors_of(line: &str, cleanup: &str) -> usize {
    let (container, sandbox) = container_and_sandbox();
    sandbox.sh(&format!(r#""$PR" {line}"#));
    let record = sandbox.last_record();
    assert_eq!(record["reason"], "deadline", "{line}");
    assert_eq!(record["process"]["cleanup"], cleanup, "{line}");
    container.count_processes()
}

#[test]
fn a_docker_exec_that_exits_leaves_nothing_either() {
    let container = Container::idle(BUSYBOX);
    let sandbox = with_docker_client(Sandbox::new());
    let exec = format!("timeout 30 docker exec {}", container.name);
    sandbox.run(&format!("{exec} true")).exits(0).says_nothing();
    sandbox
        .run(&format!("{exec} sh -c 'sleep 300 >/dev/null 2>&1 &'"))
        .exits(0)
        .says("leftover");
    container.assert_idle();
}

#[test]
fn a_docker_exec_is_killed_behind_a_wrapper() {
    for line in [
        "run string",
        "timeout 2 nice -n 5 docker exec $C sleep 300",
        r#"timeout 2 env A=1 sh -c 'docker exec "$C" sleep 300 2>&1 | cat'"#,
        "timeout --keep-leftovers 2 docker exec $C sleep 300",
        "timeout 2 docker exec $C env -i sleep 300",
    ] {
        assert_eq!(survivors_of(line, "confirmed"), 0, "{line}");
    }
}

#[test]
fn a_docker_exec_that_cannot_be_followed_is_not_confirmed() {
    for line in [
        "timeout 2 docker exec $C sh -c 'exec env -i sleep 300'",
        "timeout 2 sh -c 'cd / && docker exec $C sleep 300'",
        r#"timeout 3 sh -c "cd /; timeout 1.5 docker exec $C sleep 300; sleep 9""#,
        "timeout 2 flock lock docker exec $C sleep 300",
    ] {
        assert_ne!(survivors_of(line, "unconfirmed"), 0, "{line}");
    }
}

#[test]
fn a_daemon_that_a_docker_exec_starts_is_left_unless_asked() {
    let container = Container::idle(BUSYBOX);
    let sandbox = with_docker_client(Sandbox::new());
    let starts_a_daemon = "sh -c 'setsid sleep 300 >/dev/null 2>&1 & sleep 0.2'";
    let job = format!("docker exec {} {starts_a_daemon}", container.name);

    sandbox
        .run(&format!("timeout --kill-leftovers 30 {job}"))
        .exits(0)
        .says("leftover");
    container.assert_idle();

    sandbox
        .run(&format!("timeout 30 {job}"))
        .exits(0)
        .says_nothing();
    assert_eq!(container.count_processes(), 1);
    assert_mentions(&sandbox.last_record()["summary"], "left running");
}
