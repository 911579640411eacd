//! launchd or systemd starts the guard at login, starts it again if it dies, and gives its calls time to finish.

use std::path::Path;
use std::time::Duration;

use super::{launchd, systemd};

pub const LABEL: &str = "probe-runner-guard";
/// Storing and telling the last calls takes a little longer than they do.
const TIME_TO_WRAP_UP: Duration = Duration::from_secs(20);

pub struct GuardService {
    pub words: Vec<String>,
    pub longest_call: Duration,
}

impl GuardService {
    /// The guard's notes are added to `log_file`.
    pub fn property_list(&self, log_file: &Path) -> String {
        let keep_alive = "<key>RunAtLoad</key><true/>\n  <key>KeepAlive</key><true/>";
        let exit_timeout = launchd::integer("ExitTimeOut", self.seconds_to_stop());
        // launchd otherwise slows an agent's work and its timers down.
        let priority = "<key>ProcessType</key><string>Interactive</string>";
        let agent = launchd::Agent {
            comment: "Keeps the guard running",
            label: LABEL,
            when: &[keep_alive, &exit_timeout, priority].join("\n  "),
            log_file,
        };
        agent.property_list(&self.words)
    }

    pub fn service(&self) -> String {
        let command_line = systemd::command_line(&self.words);
        let seconds = self.seconds_to_stop();
        format!(
            "[Unit]
Description=probe-runner guard
StartLimitIntervalSec=0

[Service]
ExecStart={command_line}
ExecReload=/bin/kill -HUP $MAINPID
Restart=always
RestartSec=1s
KillMode=mixed
TimeoutStopSec={seconds}s

[Install]
WantedBy=default.target
"
        )
    }

    fn seconds_to_stop(&self) -> u64 {
        (self.longest_call + TIME_TO_WRAP_UP).as_secs()
    }
}
