//! Every format stays well formed, and harmless to its reader, whatever a probe is called or
//! prints.

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, past_run};

const HOSTILE: &str = r#"
probes.fine = { kind = "command", command = "true" }
probes.absent = { kind = "command", command = ["no-such-program"] }
[probes."a\"b\\c|<i>'="]
kind = "command"
command = ["printf", '</pre><script>alert(1)</script>]]> \033[2J \001 \377 a|b=1\nPROBE OK\r\n']
expect.matches = "</td>|<img src=x>\n"
"#;

const READ_JUNIT: &str = "\
import xml.etree.ElementTree as tree
suite = tree.parse('out.xml').getroot()[0]
counts = [suite.get(name) for name in ('tests', 'failures', 'errors')]
print(*counts, suite[2].get('name'), suite[2].find('system-out').text)";

/// This runs a command on a terminal. On a Mac, Python 3.9's own `pty.spawn` never returns.
const ON_TERMINAL: &str = "\
import contextlib, os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
with contextlib.suppress(OSError):
    while os.write(1, os.read(terminal, 999)):
        pass";

const GREEN: &str = "\x1b[32m";

fn report(sandbox: &Sandbox) -> String {
    sandbox.run("report --out page.html").exits(0);
    sandbox.read("page.html")
}

fn run_on_terminal(sandbox: &Sandbox) -> Finished {
    sandbox.write("terminal.py", ON_TERMINAL);
    sandbox.sh(r#"python3 terminal.py "$PR" run -- sleep 0.6"#)
}

#[test]
fn junit_beside_json_is_well_formed_and_counts_each_verdict() {
    let sandbox = Sandbox::with_config(HOSTILE);
    sandbox
        .run("run --all --output junit=out.xml --output json=out.json --fail-on never --quiet")
        .exits(0);
    sandbox.write("read.py", READ_JUNIT);
    sandbox
        .sh("python3 read.py")
        .exits(0)
        .says("3 1 1 a\"b\\c|<i>'= </pre><script>");
    assert_eq!(sandbox.read("out.json").lines().count(), 3);
}

#[test]
fn an_output_that_cannot_be_written_is_an_error_beside_the_result() {
    Sandbox::with_config(HOSTILE)
        .run("run fine --output junit=no/such/folder.xml")
        .exits(3)
        .says("cannot write")
        .says("OK");
}

#[test]
fn nagios_has_one_bar_and_a_line_for_each_probe() {
    let sandbox = Sandbox::with_config(HOSTILE);
    let printed = sandbox.run("run --all --format nagios").exits(2).stdout;
    let start = "PROBE CRITICAL - 1 ok, 1 unknown, 1 failing | 'fine'=";
    assert!(printed.starts_with(start), "{printed}");
    assert_eq!(printed.matches('|').count(), 1);
    assert_eq!(printed.lines().count(), 4);
}

#[test]
fn nagios_calls_a_mistake_unknown() {
    let sandbox = Sandbox::with_config(HOSTILE);
    let printed = sandbox.run("run nothing --format nagios").exits(3).stdout;
    assert!(printed.starts_with("PROBE UNKNOWN"), "{printed}");
}

#[test]
fn metrics_escape_their_labels() {
    Sandbox::with_config(HOSTILE)
        .run("run --all --format prometheus")
        .exits(2)
        .says(r#"probe_runner_status{probe="a\"b\\c|<i>'="} 2"#);
}

#[test]
fn metrics_give_the_time_of_the_last_run_so_that_silence_shows() {
    let sandbox = Sandbox::with_config(HOSTILE);
    sandbox.run("run --all").exits(2);
    sandbox
        .run("status --format prometheus")
        .exits(0)
        .says(r#"probe_runner_last_run_timestamp_seconds{probe="fine"} 1"#);
}

#[test]
fn no_control_character_reaches_a_terminal() {
    let sandbox = Sandbox::with_config(HOSTILE);
    let records = sandbox.run("run --all --format json").json_lines();
    let hostile = records
        .iter()
        .find(|record| record["reason"] == "expectation")
        .unwrap();
    let show = format!("show {}", hostile["id"]);
    for line in ["run --all", "status", "history", &show] {
        sandbox
            .run(line)
            .never_says("\x1b")
            .never_says("\r")
            .never_says("\x01")
            .never_says("\nPROBE OK");
    }
}

#[test]
fn no_markup_or_address_reaches_the_report() {
    let sandbox = Sandbox::with_config(HOSTILE);
    for _ in 0..2 {
        sandbox.run("run --all");
    }
    let page = report(&sandbox);
    assert!(page.contains("&lt;script&gt;"));
    for markup in ["<script", "<img", "<i>", "http://", "https://"] {
        assert!(!page.contains(markup), "{markup}");
    }
}

#[test]
fn a_terminal_gets_colour_and_progress() {
    run_on_terminal(&Sandbox::new())
        .says(GREEN)
        .says("command 0s: running");
}

#[test]
fn colour_yields_to_no_color() {
    let mut sandbox = Sandbox::new();
    sandbox.set("NO_COLOR", "1");
    run_on_terminal(&sandbox).says("OK").never_says(GREEN);
}

#[test]
fn a_pipe_gets_no_progress() {
    let mut sandbox = Sandbox::new();
    sandbox.set("NO_COLOR", "1");
    sandbox.run("run -- sleep 0.6").never_says("\x1b");
}

/// These runs are 13 minutes apart and spread over 61 probes, and every third has failed.
fn noisy_run(index: i64) -> String {
    let probe = format!("probe-{}", index % 61);
    let reason = if index % 3 == 0 { "deadline" } else { "ok" };
    let mut record: Value = past_run(&probe, reason, index * 13).parse().unwrap();
    record["output"] = json!({"stderr": "<&>".repeat(700)});
    record["metrics"] = json!({"first_token_ms": 900});
    format!("{record}\n")
}

#[test]
fn the_report_on_ninety_days_of_noisy_history_stays_under_two_megabytes() {
    let sandbox = Sandbox::new();
    sandbox.import((0..9900).map(noisy_run));
    let page = report(&sandbox);
    assert!(page.len() < 2_000_000, "{} bytes", page.len());
    for section in [
        "Timelines",
        "Time to first token",
        "by day and hour",
        "Incidents",
        "Breakers",
        "Evidence",
    ] {
        assert!(page.contains(section), "{section}");
    }
}
