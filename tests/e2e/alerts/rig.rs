//! A rig is a sandbox whose channel leads to a receiver of its own.

use std::cell::Cell;

use serde_json::Value;
use simulator::{Reply, Simulator};

use crate::support::{Finished, Sandbox, column, serve, text};

/// Each of these fails while the file `down` exists.
pub const PROBES: &str = "
    probes.a = { kind = 'command', cwd = '~', command = 'test ! -e down' }
    probes.b = { kind = 'command', cwd = '~', command = 'test ! -e down' }
";
pub const JOB: &str = "timeout --name job 5 test ! -e down";
pub const CHANNEL: &str = "\n[[notify]]\nwebhook = '${ALERT_URL}'\n";

pub struct Rig {
    pub sandbox: Sandbox,
    pub receiver: Simulator,
    heard: Cell<usize>,
}

impl Rig {
    /// The channel has its defaults.
    pub fn new(configuration: &str) -> Self {
        Self::with_keys(configuration, "")
    }

    /// `keys` go into the table of the channel.
    pub fn with_keys(configuration: &str, keys: &str) -> Self {
        Self::around(
            Sandbox::with_config(&format!("{configuration}{CHANNEL}{keys}")),
            accepting(),
        )
    }

    pub fn around(mut sandbox: Sandbox, receiver: Simulator) -> Self {
        sandbox.set(
            "ALERT_URL",
            format!("{}/hook-secret-path", receiver.base_url()),
        );
        Self {
            sandbox,
            receiver,
            heard: Cell::new(0),
        }
    }

    pub fn run(&self, line: &str) -> Finished {
        self.sandbox.run(line)
    }

    pub fn configure(&self, configuration: &str) {
        self.sandbox.configure(&format!("{configuration}{CHANNEL}"));
    }

    /// Runs `line` once for each letter of `timeline`. The file `down` exists at `x`, and not at `.`.
    pub fn play(&self, line: &str, timeline: &str) -> Vec<Finished> {
        let mut runs = Vec::new();
        for state in timeline.chars() {
            if state == 'x' {
                self.sandbox.write("down", "");
            } else {
                let _ = std::fs::remove_file(self.sandbox.path("down"));
            }
            runs.push(self.run(line));
        }
        runs
    }

    /// Checks the messages since the last check, each described as in `alert a+b`.
    #[track_caller]
    pub fn heard(&self, expected: &[&str]) -> &Self {
        let messages = self.messages();
        let new = &messages[self.heard.replace(messages.len())..];
        let describe = |message: &Value| {
            format!(
                "{} {}",
                text(&message["event"]),
                column(&message["probes"], "probe").join("+")
            )
        };
        let texts: Vec<_> = new.iter().map(|message| &message["text"]).collect();
        assert_eq!(
            new.iter().map(describe).collect::<Vec<_>>(),
            expected,
            "{texts:#?}"
        );
        self
    }

    /// Checks the text of the last message.
    #[track_caller]
    pub fn saying(&self, part: &str) -> &Self {
        let last = self.messages().pop().unwrap();
        assert!(
            text(&last["text"]).contains(part),
            "no {part:?} in {}",
            last["text"]
        );
        self
    }

    pub fn messages(&self) -> Vec<Value> {
        self.receiver
            .requests()
            .into_iter()
            .map(|request| request.json)
            .collect()
    }
}

pub fn accepting() -> Simulator {
    serve(|_| Reply::whole(200, &[], "ok"))
}
