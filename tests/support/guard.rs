//! A resident guard runs in a sandbox, on a free port.

use std::fs::File;

use nix::libc::{SIGHUP, SIGTERM};
use serde_json::Value;

use super::http_client::{Answer, Connection};
use super::running::Running;
use super::sandbox::Sandbox;
use super::waiting::wait_until;

const ADDRESS_FILE: &str = "guard.out";
const LOG_FILE: &str = "guard.log";

pub struct Guard {
    pub process: Running,
    pub address: String,
    pub sandbox: Sandbox,
}

impl Guard {
    pub fn start(sandbox: Sandbox) -> Self {
        Self::start_after("true", sandbox)
    }

    /// The shell command `preparation` runs first, in the process that becomes the guard, and may `set` its options.
    pub fn start_after(preparation: &str, sandbox: Sandbox) -> Self {
        let LoneGuard { process, address } = LoneGuard::start_after(preparation, &sandbox);
        Self {
            process,
            address,
            sandbox,
        }
    }

    pub fn log(&self) -> String {
        self.sandbox.read(LOG_FILE)
    }

    pub fn connect(&self) -> Connection {
        Connection::to(&self.address)
    }

    pub fn begin(&self, path: &str, headers: &[&str], body: &Value) -> Connection {
        let mut connection = self.connect();
        connection.request(&format!("POST {path}"), headers, &body.to_string());
        connection
    }

    pub fn post(&self, path: &str, headers: &[&str], body: &Value) -> Answer {
        self.begin(path, headers, body).answer()
    }

    /// Waits until there are this many records, and gives them with the oldest first.
    pub fn records(&self, count: usize) -> Vec<Value> {
        let mut records = Vec::new();
        wait_until("the calls to be stored", || {
            records = self
                .sandbox
                .run("history --limit 0 --format json")
                .exits(0)
                .json_lines();
            records.len() >= count
        });
        records.reverse();
        records
    }

    /// Waits until the guard has said what became of the reload.
    pub fn reload(&self) {
        let earlier = self.log().matches("reloaded").count();
        self.process.signal(SIGHUP);
        wait_until("the reload", || {
            self.log().matches("reloaded").count() > earlier
        });
    }

    /// By the time that it has exited, everything is stored and told.
    pub fn stop(self) -> Sandbox {
        self.process.signal(SIGTERM);
        self.process.finish().exits(0);
        self.sandbox
    }
}

/// This guard leaves its sandbox with the test, and is killed when it is dropped.
pub struct LoneGuard {
    pub process: Running,
    pub address: String,
}

impl LoneGuard {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::start_after("true", sandbox)
    }

    pub fn start_after(preparation: &str, sandbox: &Sandbox) -> Self {
        let mut command = sandbox.shell(&format!(
            r#"set -- --listen 0; {preparation}; exec "$PR" guard "$@""#
        ));
        command.stdout(File::create(sandbox.path(ADDRESS_FILE)).unwrap());
        command.stderr(File::create(sandbox.path(LOG_FILE)).unwrap());
        let mut process = sandbox.spawn(&mut command);
        wait_until("the guard's address", || {
            assert!(!process.has_exited(), "{}", sandbox.read(LOG_FILE));
            sandbox.read(ADDRESS_FILE).ends_with('\n')
        });
        let address = sandbox.read(ADDRESS_FILE).trim().replace("http://", "");
        Self { process, address }
    }
}
