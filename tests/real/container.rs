//! A test's container runs on the real Docker engine, and is removed when it is dropped.

use std::process::Command;

use crate::support::{PROMISED_SLACK, Sandbox, name_case, wait_for, wait_until};

pub const BUSYBOX: &str = "probe-runner-test-busybox";
/// This image stands in for we-mp-rss.
pub const RSS: &str = "probe-runner-test-rss";

pub struct Container {
    pub name: String,
}

impl Container {
    pub fn start(options: &[&str], image: &str, command: &[&str]) -> Self {
        let name = format!("probe-runner-test-{}", warden::id::new());
        let mut arguments = vec!["run", "-d", "--network", "none", "--name", &name];
        arguments.extend(options);
        arguments.push(image);
        arguments.extend(command);
        docker(&arguments);
        Self { name }
    }

    /// Starts a container whose process 1 only sleeps, and so reaps nothing.
    pub fn idle(image: &str) -> Self {
        name_case(image);
        Self::start(
            &["--read-only", "--tmpfs", "/tmp"],
            image,
            &["sleep", "900"],
        )
    }

    /// Gives an idle container of each image in turn, since their shells and tools differ.
    pub fn of_each_image() -> impl Iterator<Item = Self> {
        [BUSYBOX, RSS].into_iter().map(Self::idle)
    }

    /// Runs a subcommand of `docker` that takes only the container, such as `pause`.
    pub fn docker(&self, subcommand: &str) {
        docker(&[subcommand, &self.name]);
    }

    /// Runs a script inside, which must succeed, and gives what it printed.
    pub fn sh(&self, script: &str) -> String {
        docker(&["exec", &self.name, "sh", "-c", script])
    }

    pub fn has(&self, path: &str) -> bool {
        self.sh(&format!("test -e {path} && echo yes; true")) == "yes\n"
    }

    #[track_caller]
    pub fn await_file(&self, path: &str) {
        wait_until(path, || self.has(path));
    }

    /// Counts the living processes, apart from process 1.
    pub fn count_processes(&self) -> usize {
        let listing = docker(&["top", &self.name, "-o", "pid,stat,comm"]);
        // The first two lines are the heading and process 1.
        listing
            .lines()
            .skip(2)
            .map(|line| line.split_whitespace().nth(1).unwrap())
            .filter(|state| !state.starts_with('Z'))
            .count()
    }

    #[track_caller]
    pub fn assert_idle(&self) {
        wait_for(PROMISED_SLACK, "the container to be idle", || {
            self.count_processes() == 0
        });
    }

    /// Makes a sandbox whose probe `p` runs in this container, with these keys.
    pub fn probed_with(&self, keys: &str) -> Sandbox {
        let name = &self.name;
        Sandbox::with_config(&format!(
            "[probes.p]\nkind = 'docker-exec'\ncontainer = '{name}'\n{keys}"
        ))
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        docker(&["rm", "-f", &self.name]);
    }
}

/// Lets a sandbox's commands find the `docker` client, wherever it is.
pub fn with_docker_client(mut sandbox: Sandbox) -> Sandbox {
    sandbox.set("PATH", std::env::var("PATH").unwrap());
    sandbox
}

fn docker(arguments: &[&str]) -> String {
    let output = Command::new("docker")
        .args(arguments)
        .env("DOCKER_CONFIG", env!("CARGO_TARGET_TMPDIR"))
        .output()
        .unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "docker {arguments:?}: {complaint}");
    String::from_utf8_lossy_owned(output.stdout)
}
