//! The engine is the one that was asked for, and a container may be in any state.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::container::{BUSYBOX, Container};
use crate::support::{BINARY, PROMISED_SLACK, assert_mentions, wait_for};

const TRUE: &str = "command = ['true']";

#[test]
fn a_paused_container_is_down_and_is_left_so() {
    let container = Container::idle(BUSYBOX);
    container.docker("pause");
    let record = container
        .probed_with(TRUE)
        .expect("run p", "container-down");
    assert_mentions(&record["summary"], "paused");
    // This would fail if the container were no longer paused.
    container.docker("unpause");
}

#[test]
fn a_removed_container_is_down() {
    let container = Container::idle(BUSYBOX);
    let sandbox = container.probed_with(TRUE);
    drop(container);
    let record = sandbox.expect("run p", "container-down");
    assert_mentions(&record["summary"], "does not exist");
}

#[test]
fn an_explicit_engine_is_never_fallen_through() {
    let container = Container::idle(BUSYBOX);
    let mut sandbox = container.probed_with(TRUE);
    let socket = sandbox.path("desktop.sock");
    let host = format!("unix://{}", socket.display());
    let context = json!({"Name": "desktop", "Endpoints": {"docker": {"Host": host}}});
    sandbox.write(".docker/config.json", r#"{"currentContext": "desktop"}"#);
    sandbox.write(".docker/contexts/meta/x/meta.json", context.to_string());
    sandbox.expect("run p", "docker-unavailable");

    symlink("/var/run/docker.sock", &socket).unwrap();
    let record = sandbox.expect("run p", "ok");
    assert_mentions(&record["details"]["engine"], "desktop.sock");

    sandbox.set("DOCKER_HOST", "unix:///no/such.sock");
    sandbox.expect("run p", "docker-unavailable");
}

/// A zombie counts as well.
fn has_process(container: &Container, pid: &str) -> bool {
    let states = container.sh("cat /proc/[0-9]*/stat || true");
    states
        .lines()
        .any(|state| state.split(' ').next() == Some(pid))
}

#[test]
fn as_process_1_it_reaps_the_orphans_of_other_execs() {
    // The machine's own libraries are lent to the container, since the binary is not static.
    let binary = format!("{BINARY}:/probe-runner:ro");
    let mounts = [
        "-v",
        &binary,
        "-v",
        "/lib:/lib:ro",
        "-v",
        "/lib64:/lib64:ro",
    ];
    let command = ["/probe-runner", "timeout", "900", "sleep", "900"];
    let container = Container::start(&mounts, BUSYBOX, &command);

    let printed = container.sh("sleep 300 >/dev/null 2>&1 & echo $!");
    let orphan = printed.trim();
    assert!(has_process(&container, orphan));
    container.sh(&format!("kill {orphan}"));
    wait_for(PROMISED_SLACK, "the orphan to be reaped", || {
        !has_process(&container, orphan)
    });
}
