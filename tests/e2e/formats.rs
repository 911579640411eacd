//! JUnit, Nagios, Prometheus, the report and the terminal, all with hostile text.

use crate::history::import;
use crate::support::*;

pub const HOSTILE: &str = r#"
probes.fine = { kind = "command", command = "true" }
probes.absent = { kind = "command", command = ["no-such-program"] }
[probes."a\"b\\c|<i>'="]
kind = "command"
command = ["printf", '</pre><script>alert(1)</script>]]> \033[2J \001 \377 a|b=1\nPROBE OK\r\n']
expect.matches = "</td>|<img src=x>\n"
"#;

#[test]
fn junit_is_well_formed_and_counts_each_verdict() {
    let sandbox = Sandbox::with_config(HOSTILE);
    sandbox
        .run("run --all --output junit=out.xml --output json=out.json --fail-on never --quiet")
        .exits(0);
    sandbox.write("read.py", "import xml.etree.ElementTree as x\ns = x.parse('out.xml').getroot()[0]\nprint(s.get('tests'), s.get('failures'), s.get('errors'), s[2].get('name'), s[2].find('system-out').text)");
    sandbox
        .sh("python3 read.py")
        .exits(0)
        .says("3 1 1 a\"b\\c|<i>'= </pre><script>");
    assert_eq!(sandbox.read("out.json").lines().count(), 3);
    sandbox
        .run("run fine --output junit=no/such/folder.xml")
        .exits(3)
        .says("cannot write")
        .says("OK");
}

#[test]
fn nagios_has_one_bar_and_a_line_for_each_probe() {
    let sandbox = Sandbox::with_config(HOSTILE);
    let all = sandbox.run("run --all --format nagios").exits(2).stdout;
    assert!(
        all.starts_with("PROBE CRITICAL - 1 ok, 1 unknown, 1 failing | 'fine'="),
        "{all}"
    );
    assert_eq!((all.matches('|').count(), all.lines().count()), (1, 4));
    assert!(
        sandbox
            .run("run nothing --format nagios")
            .exits(3)
            .stdout
            .starts_with("PROBE UNKNOWN")
    );
}

#[test]
fn metrics_escape_their_labels_and_show_silence() {
    let sandbox = Sandbox::with_config(HOSTILE);
    sandbox
        .run("run --all --format prometheus")
        .exits(2)
        .says("probe_runner_status{probe=\"a\\\"b\\\\c|<i>'=\"} 2");
    sandbox
        .run("status --format prometheus")
        .exits(0)
        .says("probe_runner_last_run_timestamp_seconds{probe=\"fine\"} 1");
}

#[test]
fn no_control_character_reaches_a_terminal_or_markup_a_page() {
    let sandbox = Sandbox::with_config(HOSTILE);
    let id = sandbox
        .run("run --all --format json")
        .json_lines()
        .into_iter()
        .find(|record| record["reason"] == "expectation")
        .unwrap()["id"]
        .clone();
    for line in ["run --all", "status", "history", &format!("show {id}")] {
        sandbox
            .run(line)
            .never_says("\x1b")
            .never_says("\r")
            .never_says("\x01")
            .never_says("\nPROBE OK");
    }
    sandbox.run("report --out page.html").exits(0);
    let page = sandbox.read("page.html");
    assert!(
        page.contains("&lt;script&gt;")
            && !["<script", "<img", "<i>", "http://", "https://"]
                .iter()
                .any(|markup| page.contains(markup))
    );
}

#[test]
fn colour_and_progress_are_for_terminals_and_yield_to_no_color() {
    let mut sandbox = Sandbox::new();
    // On a Mac, Python 3.9's own `pty.spawn` never returns.
    sandbox.write(
        "terminal.py",
        "import contextlib, os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
with contextlib.suppress(OSError):
    while os.write(1, os.read(terminal, 999)):
        pass",
    );
    let on_terminal = "python3 terminal.py \"$PR\" run -- sleep 0.6";
    sandbox
        .sh(on_terminal)
        .says("\x1b[32m")
        .says("command 0s: running");
    sandbox.set("NO_COLOR", "1");
    sandbox.sh(on_terminal).says("OK").never_says("\x1b[32m");
    sandbox.run("run -- sleep 0.6").never_says("\x1b");
}

#[test]
fn ninety_days_of_noisy_history_stay_under_two_megabytes() {
    let sandbox = Sandbox::new();
    let noise = format!(
        ",\"output\":{{\"stderr\":\"{}\"}},\"metrics\":{{\"first_token_ms\":900}}}}\n",
        "<&>".repeat(700)
    );
    let run = |index: i64| {
        past_run(
            &format!("probe-{}", index % 61),
            if index % 3 == 0 { "deadline" } else { "ok" },
            index * 13,
        )
        .replace("}\n", &noise)
    };
    import(&sandbox, (0..9900).map(run));
    sandbox.run("report --out page.html").exits(0);
    let page = sandbox.read("page.html");
    assert!(page.len() < 2_000_000, "{} bytes", page.len());
    assert!(
        [
            "Timelines",
            "Time to first token",
            "by day and hour",
            "Incidents",
            "Breakers",
            "Evidence"
        ]
        .iter()
        .all(|section| page.contains(section))
    );
}
