//! The real Docker engine.

use std::process::Command;

use nix::libc::{SIGINT, SIGKILL};
use serde_json::Value;

use crate::support::*;

/// One leaves its session and ignores TERM, and one drops its environment.
const STUBBORN: &str =
    r#"trap "" TERM; setsid sleep 300 & env -i sleep 300 & touch /tmp/ready; sleep 300"#;
const IMAGES: [&str; 2] = ["probe-runner-test-busybox", "probe-runner-test-rss"];

pub struct Container(pub String);

pub fn docker(arguments: &[&str]) -> String {
    let output = Command::new("docker")
        .args(arguments)
        .env("DOCKER_CONFIG", env!("CARGO_TARGET_TMPDIR"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "docker {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Container {
    pub fn start(options: &[&str], image: &str, command: &[&str]) -> Self {
        let name = format!("probe-runner-test-{}", warden::id::new());
        docker(
            &[
                &["run", "-d", "--network", "none", "--name", &name],
                options,
                &[image],
                command,
            ]
            .concat(),
        );
        Self(name)
    }

    fn idle(image: &str) -> Self {
        Self::start(
            &["--read-only", "--tmpfs", "/tmp"],
            image,
            &["sleep", "900"],
        )
    }

    /// Apart from process 1.
    pub fn processes(&self) -> Vec<String> {
        let listing = docker(&["top", &self.0, "-o", "pid,stat,comm"]);
        listing
            .lines()
            .skip(2)
            .filter(|line| !line.split_whitespace().nth(1).unwrap().starts_with('Z'))
            .map(str::to_owned)
            .collect()
    }

    #[track_caller]
    pub fn assert_idle(&self) {
        wait_for(PROMISED_SLACK, "the container to be idle", || {
            self.processes().is_empty()
        });
    }

    pub fn has(&self, path: &str) -> bool {
        docker(&[
            "exec",
            &self.0,
            "sh",
            "-c",
            "test -e $0 && echo yes; true",
            path,
        ]) == "yes\n"
    }

    fn probe(&self, keys: &str) -> Sandbox {
        Sandbox::with_config(&format!(
            "[probes.p]\nkind = 'docker-exec'\ncontainer = '{}'\n{keys}",
            self.0
        ))
    }

    #[track_caller]
    fn expect(&self, keys: &str, reason: &str) -> Value {
        let record = self.probe(keys).expect("run p", reason);
        assert_eq!(record["process"]["cleanup"], "confirmed", "{record:#}");
        self.assert_idle();
        record
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        docker(&["rm", "-f", &self.0]);
    }
}

#[test]
fn a_command_runs_with_its_input_options_and_real_exit_code() {
    for container in IMAGES.map(Container::idle) {
        let record = container.expect(
            "command = 'id -u; pwd; printf $A; printf oops >&2; exit 137'\nuser = 'nobody'\ncwd = '/tmp'\nenv.A = 'b'",
            "exit-code",
        );
        assert_eq!(
            (
                &record["process"]["exit_code"],
                text(&record["output"]["stdout"]),
                text(&record["output"]["stderr"])
            ),
            (&137.into(), "65534\n/tmp\nb", "oops")
        );
        container.expect(
            "command = ['seq', '200000']\nexpect = { matches = '^100000$', min.'(\\d+)' = 200000 }",
            "ok",
        );
        container.expect(
            "command = 'echo new=0'\nexpect.min.'new=(\\d+)' = 1",
            "expectation",
        );
        assert_eq!(
            container.expect("command = 'setsid env -i sleep 300 &'", "leaked")["process"]["leaked"],
            1
        );
        container.expect(
            "command = 'trap \"\" TERM; kill 0; test $input = mine'\nenv.input = 'mine'",
            "ok",
        );
        container.expect(
            "command = 'cat /proc/[0-9]*/cmdline'\nexpect.not_matches = 'worker'",
            "ok",
        );
        for keys in [
            "command = ['no-such-program']",
            "command = ['true']\ncwd = '/no/such'",
            "command = ['true']\nuser = 'no-such-user'",
        ] {
            container.expect(keys, "config");
        }
        container.expect("command = 'setsid sleep 300 & kill -KILL 0'", "probe-error");

        let sandbox = container.probe("command = ['md5sum']\nstdin_file = '~/input'");
        sandbox.write(
            "input",
            (0..100_000u32)
                .map(|index| (index * 7 % 256) as u8)
                .collect::<Vec<_>>(),
        );
        assert_eq!(
            sandbox.expect("run p", "ok")["output"]["stdout"],
            sandbox.sh("md5sum < input").stdout
        );
    }
}

#[test]
fn a_passing_run_leaves_not_even_a_zombie_where_there_is_no_init() {
    for container in IMAGES.map(Container::idle) {
        container.expect("command = ['true']", "ok");
        container.expect("command = ['sleep', '300']\ntimeout = '1s'", "deadline");
        assert!(
            !docker(&["exec", &container.0, "sh", "-c", "cat /proc/[0-9]*/stat"]).contains(") Z ")
        );
    }
}

#[test]
fn nothing_is_left_after_a_deadline_ctrl_c_or_sigkill() {
    for (image, through_client) in IMAGES
        .into_iter()
        .flat_map(|image| [(image, false), (image, true)])
    {
        let container = Container::idle(image);
        for (seconds, signal, reason) in [
            (2, 0, "deadline"),
            (60, SIGINT, "interrupted"),
            (60, SIGKILL, "lost"),
        ] {
            let mut sandbox =
                container.probe(&format!("command = '{STUBBORN}'\ntimeout = '{seconds}s'"));
            sandbox.set("PATH", std::env::var("PATH").unwrap());
            let running = sandbox.start(&if through_client {
                format!(
                    "timeout {seconds} docker exec {} sh -c '{STUBBORN}'",
                    container.0
                )
            } else {
                "run p".into()
            });
            wait_until("the command", || container.has("/tmp/ready"));
            running.signal(signal);
            running.finish();
            container.assert_idle();
            let record = &sandbox.history()[0];
            assert_eq!(
                [&record["reason"], &record["process"]["cleanup"]],
                [
                    reason,
                    if signal == SIGKILL {
                        "unconfirmed"
                    } else {
                        "confirmed"
                    }
                ],
                "{record:#}"
            );
            docker(&["exec", &container.0, "rm", "/tmp/ready"]);
        }
    }
}

#[test]
fn a_plain_docker_exec_that_exits_leaves_nothing_either() {
    let (container, mut sandbox) = (Container::idle(IMAGES[0]), Sandbox::new());
    sandbox.set("PATH", std::env::var("PATH").unwrap());
    sandbox
        .run(&format!("timeout 30 docker exec {} true", container.0))
        .exits(0)
        .says_nothing();
    sandbox
        .run(&format!(
            "timeout 30 docker exec {} sh -c 'sleep 300 >/dev/null 2>&1 &'",
            container.0
        ))
        .exits(0)
        .says("leftover");
    container.assert_idle();
}

#[test]
fn a_docker_exec_is_killed_behind_any_wrapper_or_else_not_confirmed() {
    for (line, is_killed) in [
        ("run string", true),
        ("timeout 2 nice -n 5 docker exec $C sleep 300", true),
        (
            "timeout 2 env A=1 sh -c 'docker exec \"$C\" sleep 300 2>&1 | cat'",
            true,
        ),
        ("timeout --keep-leftovers 2 docker exec $C sleep 300", true),
        ("timeout 2 docker exec $C env -i sleep 300", true),
        (
            "timeout 2 docker exec $C sh -c 'exec env -i sleep 300'",
            false,
        ),
        ("timeout 2 sh -c 'cd / && docker exec $C sleep 300'", false),
        (
            "timeout 3 sh -c \"cd /; timeout 1.5 docker exec $C sleep 300; sleep 9\"",
            false,
        ),
        ("timeout 2 flock lock docker exec $C sleep 300", false),
    ] {
        let container = Container::idle(IMAGES[0]);
        let mut sandbox = Sandbox::with_config(
            "probes.string = { kind = 'command', timeout = '2s', command = 'docker exec $C sleep 300' }",
        );
        sandbox.set("PATH", std::env::var("PATH").unwrap());
        sandbox.set("C", &container.0);
        sandbox.sh(&format!("\"$PR\" {line}"));
        let record = &sandbox.history()[0];
        let cleanup = if is_killed {
            "confirmed"
        } else {
            "unconfirmed"
        };
        assert_eq!(
            [&record["reason"], &record["process"]["cleanup"]],
            ["deadline", cleanup],
            "{line}"
        );
        assert_eq!(container.processes().is_empty(), is_killed, "{line}");
    }
}

#[test]
fn a_daemon_that_a_docker_exec_starts_is_left_unless_asked() {
    let (container, mut sandbox) = (Container::idle(IMAGES[0]), Sandbox::new());
    sandbox.set("PATH", std::env::var("PATH").unwrap());
    let job = format!(
        "30 docker exec {} sh -c 'setsid sleep 300 >/dev/null 2>&1 & sleep 0.2'",
        container.0
    );
    sandbox
        .run(&format!("timeout --kill-leftovers {job}"))
        .exits(0)
        .says("leftover");
    container.assert_idle();
    sandbox
        .run(&format!("timeout {job}"))
        .exits(0)
        .says_nothing();
    assert_eq!(container.processes().len(), 1);
    assert_mentions(&sandbox.history()[0]["summary"], "left running");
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
    let container = Container::start(
        &mounts,
        IMAGES[0],
        &["/probe-runner", "timeout", "900", "sleep", "900"],
    );
    let states = || {
        docker(&[
            "exec",
            &container.0,
            "sh",
            "-c",
            "cat /proc/[0-9]*/stat || true",
        ])
    };
    let orphan = docker(&[
        "exec",
        &container.0,
        "sh",
        "-c",
        "sleep 300 >/dev/null 2>&1 & echo $!",
    ]);
    let is_there = || {
        states()
            .lines()
            .any(|stat| stat.split(' ').next() == Some(orphan.trim()))
    };
    assert!(is_there());
    docker(&["exec", &container.0, "sh", "-c", &format!("kill {orphan}")]);
    wait_for(PROMISED_SLACK, "the orphan to be reaped", || !is_there());
}

#[test]
fn a_missing_paused_or_stopped_container_is_down_and_is_left_so() {
    let container = Container::idle(IMAGES[0]);
    docker(&["pause", &container.0]);
    assert_mentions(
        &container
            .probe("command = ['true']")
            .expect("run p", "container-down")["summary"],
        "paused",
    );
    docker(&["unpause", &container.0]);
    let sandbox = container.probe(&format!("command = '{STUBBORN}'"));
    let running = sandbox.start("run p");
    wait_until("the command", || container.has("/tmp/ready"));
    docker(&["kill", &container.0]);
    running.finish().exits(2).says("container-down");
    assert_mentions(
        &sandbox.expect("run p", "container-down")["summary"],
        "not running",
    );
    drop(container);
    assert_mentions(
        &sandbox.expect("run p", "container-down")["summary"],
        "does not exist",
    );
}

#[test]
fn an_explicit_engine_is_never_fallen_through() {
    let container = Container::idle(IMAGES[0]);
    let mut sandbox = container.probe("command = ['true']");
    let socket = sandbox.path("desktop.sock");
    sandbox.write(".docker/config.json", r#"{"currentContext": "desktop"}"#);
    sandbox.write(
        ".docker/contexts/meta/x/meta.json",
        format!(
            r#"{{"Name": "desktop", "Endpoints": {{"docker": {{"Host": "unix://{}"}}}}}}"#,
            socket.display()
        ),
    );
    sandbox.expect("run p", "docker-unavailable");
    std::os::unix::fs::symlink("/var/run/docker.sock", &socket).unwrap();
    assert_mentions(
        &sandbox.expect("run p", "ok")["details"]["engine"],
        "desktop.sock",
    );
    sandbox.set("DOCKER_HOST", "unix:///no/such.sock");
    sandbox.expect("run p", "docker-unavailable");
}
