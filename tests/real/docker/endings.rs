//! However a run is ended, nothing is left in the container.

use nix::libc::{SIGINT, SIGKILL};

use crate::container::{BUSYBOX, Container, with_docker_client};
use crate::support::{assert_mentions, name_case};

/// One of its children leaves its session and ignores TERM, and one drops its environment.
const STUBBORN: &str =
    r#"trap "" TERM; setsid sleep 300 & env -i sleep 300 & touch /tmp/ready; sleep 300"#;

#[derive(Debug)]
struct Ending {
    timeout_seconds: u32,
    signal: Option<i32>,
    reason: &'static str,
    cleanup: &'static str,
}

const ENDINGS: &[Ending] = &[
    Ending {
        timeout_seconds: 2,
        signal: None,
        reason: "deadline",
        cleanup: "confirmed",
    },
    Ending {
        timeout_seconds: 60,
        signal: Some(SIGINT),
        reason: "interrupted",
        cleanup: "confirmed",
    },
    Ending {
        timeout_seconds: 60,
        signal: Some(SIGKILL),
        reason: "lost",
        cleanup: "unconfirmed",
    },
];

/// `line` runs the stubborn command, by itself or as the probe `p`.
fn assert_nothing_is_left(container: &Container, line: &str, ending: &Ending) {
    name_case(ending);
    let seconds = ending.timeout_seconds;
    let keys = format!("command = '{STUBBORN}'\ntimeout = '{seconds}s'");
    let sandbox = with_docker_client(container.probed_with(&keys));
    let running = sandbox.start(line);
    container.await_file("/tmp/ready");
    if let Some(signal) = ending.signal {
        running.signal(signal);
    }
    running.finish();

    container.assert_idle();
    let record = sandbox.last_record();
    assert_eq!(record["reason"], ending.reason, "{record:#}");
    assert_eq!(record["process"]["cleanup"], ending.cleanup, "{record:#}");
    container.sh("rm /tmp/ready");
}

#[test]
fn a_probe_leaves_nothing_after_a_deadline_ctrl_c_or_sigkill() {
    for container in Container::of_each_image() {
        for ending in ENDINGS {
            assert_nothing_is_left(&container, "run p", ending);
        }
    }
}

#[test]
fn a_job_leaves_nothing_after_a_deadline_ctrl_c_or_sigkill() {
    for container in Container::of_each_image() {
        let job = format!("docker exec {} sh -c '{STUBBORN}'", container.name);
        for ending in ENDINGS {
            let line = format!("timeout {} {job}", ending.timeout_seconds);
            assert_nothing_is_left(&container, &line, ending);
        }
    }
}

#[test]
fn a_container_that_dies_during_a_run_is_down_and_is_left_so() {
    let container = Container::idle(BUSYBOX);
    let sandbox = container.probed_with(&format!("command = '{STUBBORN}'"));
    let running = sandbox.start("run p");
    container.await_file("/tmp/ready");
    container.docker("kill");
    running.finish().exits(2).says("container-down");

    let record = sandbox.expect("run p", "container-down");
    assert_mentions(&record["summary"], "not running");
}
