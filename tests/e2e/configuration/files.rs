//! Files are found in a fixed order, in any common encoding, and up to a limit.

use crate::support::{Sandbox, past_run, serve_by_model};

/// This runs a command and writes its peak memory in bytes to `peak`. macOS enforces no limit on
/// memory, so the peak is measured. It counts in bytes, and Linux in KiB.
const MEASURE_PEAK: &str = "\
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], timeout=5).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open('peak', 'w').write(str(peak if sys.platform == 'darwin' else peak * 1024))
sys.exit(code)";

fn probe_named(name: &str) -> String {
    format!("probes.{name} = {{ kind = 'command', command = 'true' }}")
}

#[test]
fn the_file_is_found_in_order_and_never_in_the_working_directory() {
    let mut sandbox = Sandbox::new();
    sandbox.write("config.toml", probe_named("cwd"));
    sandbox.run("run --all").exits(3);

    sandbox.configure(&probe_named("home"));
    sandbox.run("run --all").says("home");

    sandbox.write("xdg/probe-runner/config.toml", probe_named("xdg"));
    sandbox.set("XDG_CONFIG_HOME", sandbox.path("xdg").display());
    sandbox.run("run --all").says("xdg");

    let file = sandbox.write("variable.toml", probe_named("variable"));
    sandbox.set("PROBE_RUNNER_CONFIG", file.display());
    sandbox.run("run --all").says("variable");

    sandbox.run("run --all --config config.toml").says("cwd");
}

#[test]
fn a_file_that_is_named_must_exist_even_for_a_run_that_needs_none() {
    let mut sandbox = Sandbox::new();
    let file = sandbox.write("variable.toml", probe_named("variable"));
    sandbox.set("PROBE_RUNNER_CONFIG", file.display());
    sandbox.run("run -- true").exits(0);
    sandbox
        .run("run --config missing.toml -- true")
        .exits(3)
        .says("missing.toml");
}

/// Adds a byte order mark, carriage returns and a blank line.
fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"))
}

fn assert_files_work_when_saved_by(save: fn(&str) -> Vec<u8>) {
    let server = serve_by_model();
    let url = server.base_url();
    let configuration = format!(
        "env_file = 'my keys.env'
         [providers.a]
         base_url = '{url}'
         model = 'm'
         api_key_env = 'K'
         [probes.\"探针 a\"]
         kind = 'llm'
         provider = 'a'
         [providers.b]
         base_url = '{url}'
         model = 'm'
         api_key_file = 'k.txt'
         [probes.\"探针 b\"]
         kind = 'llm'
         provider = 'b'\n"
    );
    let sandbox = Sandbox::new();
    sandbox.write("我的 配置/c.toml", save(&configuration));
    sandbox.write("我的 配置/my keys.env", save("K=sk-one\n# 注释"));
    sandbox.write("我的 配置/k.txt", save("sk-one"));
    sandbox.write("past.jsonl", save(&past_run("旧", "ok", 5)));

    sandbox
        .run("run --all --config '我的 配置/c.toml'")
        .exits(0)
        .says("探针 a");
    sandbox
        .run("history --import past.jsonl")
        .exits(0)
        .says("Imported 1");
    for request in server.requests() {
        assert_eq!(request.header("authorization"), Some("Bearer sk-one"));
    }
}

#[test]
fn files_work_as_windows_saves_them_in_utf8() {
    assert_files_work_when_saved_by(|content| as_on_windows(content).into_bytes());
}

#[test]
fn files_work_as_windows_saves_them_in_utf16() {
    assert_files_work_when_saved_by(|content| {
        as_on_windows(content)
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    });
}

#[test]
fn input_past_its_limit_is_refused_in_little_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("peak.py", MEASURE_PEAK);
    let endless_key = "[providers.p]
        base_url = 'http://127.0.0.1:1'
        model = 'm'
        api_key_file = '/dev/zero'";
    let endless_heartbeat = "probes.p = { kind = 'heartbeat', file = '/dev/zero' }";
    for (configuration, line) in [
        ("", "check --config /dev/zero"),
        ("env_file = '/dev/zero'", "check"),
        (endless_key, "run large-context"),
        (endless_heartbeat, "run p"),
        ("", "history --import /dev/zero"),
    ] {
        sandbox.configure(configuration);
        let finished = sandbox
            .sh(&format!(r#"python3 peak.py "$PR" {line}"#))
            .exits(3)
            .says("the limit of");
        let peak: u64 = sandbox.read("peak").parse().unwrap();
        assert!(peak < 200 << 20, "{finished:?}");
    }
}

#[test]
fn a_prompt_size_past_its_limit_is_refused() {
    Sandbox::new()
        .run("run large-context --size 999M")
        .exits(3)
        .says("between 1 and");
}
