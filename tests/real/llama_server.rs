//! A real llama.cpp server runs a small model, and wants the key `test-key`.

use std::process::Stdio;
use std::time::Duration;

use crate::machine::tool;
use crate::support::{Running, Sandbox, wait_for};

const OPTIONS: &str = "--host 127.0.0.1 -t 1 -tb 1 -np 1 -c 8192 --api-key test-key";
const LONGEST_LOAD: Duration = Duration::from_secs(90);

pub struct LlamaServer {
    pub process: Running,
    port: u16,
    _host: Sandbox,
}

impl LlamaServer {
    /// Returns once the model has loaded.
    pub fn start(port: u16, more_options: &[&str]) -> Self {
        let host = Sandbox::new();
        let mut command = host.program(tool("llama/env/bin/llama-server"));
        command
            .arg("-m")
            .arg(tool("llama/model.gguf"))
            .args(["--port", &port.to_string()])
            .args(OPTIONS.split(' '))
            .args(more_options)
            .env("OMP_NUM_THREADS", "1")
            .env("MKL_NUM_THREADS", "1")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = host.spawn(&mut command);
        let health = format!("run --url http://127.0.0.1:{port}/health --no-record");
        wait_for(LONGEST_LOAD, "the model to load", || {
            host.run(&health).code == 0
        });
        Self {
            process,
            port,
            _host: host,
        }
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}
