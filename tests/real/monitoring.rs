//! Prometheus and its tools, systemd's checker and a browser accept what we write.

use std::fs;

use crate::machine::tool;
use crate::services::{await_page, start_service};
use crate::support::{ROOT, Sandbox, serve_by_model};

const COMMAND_PROBES: &str = r#"
probes.fine = { kind = "command", command = "true", every = "1h" }
[probes."a\"b\\c<script>"]
kind = 'command'
command = 'echo "<img src=x onerror=alert(1)><script>console.log(1)</script>"; exit 1'
"#;

/// A call has gone through the guard. Three probes have run, and the one that failed has a hostile name and output.
fn with_results() -> Sandbox {
    let server = serve_by_model();
    let sandbox = Sandbox::with_config(&format!(
        "providers.p = {{ base_url = '{}', model = 'm' }}
         probes.llm.kind = 'llm'
         {COMMAND_PROBES}",
        server.base_url()
    ));
    sandbox
        .run("run --all --output prometheus=run.prom")
        .exits(2);
    let call = r#"curl -fsS --json '{"model": "a \"b\" <i>"}' "$OPENAI_BASE_URL/chat/completions""#;
    sandbox.write("call", call);
    sandbox.run("guard --provider p -- sh call").exits(0);
    sandbox
}

fn with_status_as_textfile() -> Sandbox {
    let sandbox = with_results();
    fs::create_dir(sandbox.path("textfile")).unwrap();
    sandbox
        .run("status --format prometheus --out textfile/probes.prom")
        .exits(0);
    sandbox
}

#[test]
fn promtool_accepts_the_metrics_and_the_example_rules() {
    let sandbox = with_status_as_textfile();
    let promtool = tool("monitoring/usr/bin/promtool");
    for check in [
        "metrics < run.prom",
        "metrics < textfile/probes.prom",
        &format!("rules '{ROOT}/examples/prometheus-rules.yml'"),
    ] {
        let script = format!("'{}' check {check}", promtool.display());
        sandbox.sh(&script).exits(0);
    }
}

#[test]
fn prometheus_scrapes_the_metrics_and_fires_the_rule() {
    let sandbox = with_status_as_textfile();
    let settings = format!(
        "\
global: {{scrape_interval: 1s, evaluation_interval: 1s}}
rule_files: ['{ROOT}/examples/prometheus-rules.yml']
scrape_configs: [{{job_name: node, static_configs: [{{targets: ['127.0.0.1:19100']}}]}}]"
    );
    sandbox.write("prometheus.yml", settings);
    let exporter_arguments = [
        "--web.listen-address=127.0.0.1:19100",
        "--collector.disable-defaults",
        "--collector.textfile",
        "--collector.textfile.directory=textfile",
    ];
    let prometheus_arguments = [
        "--web.listen-address=127.0.0.1:19090",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
    ];
    let _exporter = start_service(&sandbox, "prometheus-node-exporter", &exporter_arguments);
    let _prometheus = start_service(&sandbox, "prometheus", &prometheus_arguments);

    let firing = r#""alertname":"ProbeFailing".*script.*"state":"firing""#;
    await_page(&sandbox, "http://127.0.0.1:19090/api/v1/alerts", firing);
}

#[test]
fn systemd_accepts_the_printed_and_the_example_units() {
    let sandbox = Sandbox::new();
    let probes = ["1h", "6h", "1d", "7d"].map(|every| {
        format!("probes.{every} = {{ kind = 'command', command = 'true', every = '{every}' }}\n")
    });
    let awkward_path = r#"100% $odd "folder/c.toml"#;
    sandbox.write(awkward_path, probes.concat());
    let schedule = format!("schedule --for systemd --out units --config '{awkward_path}'");
    sandbox.run(&schedule).exits(0);
    sandbox.run(&format!("{schedule} --guard")).exits(0);

    sandbox
        .sh(&format!("cp '{ROOT}'/examples/systemd/* units"))
        .exits(0);
    sandbox
        .sh(r#"sed -i "s|%h/.cargo/bin/probe-runner|$PR|" units/*"#)
        .exits(0);
    sandbox
        .sh("cd units && systemd-analyze verify ./*")
        .exits(0)
        .says_nothing();
}

#[test]
fn chromium_loads_the_report_with_no_error() {
    let sandbox = with_results();
    sandbox.run("report --out report.html").exits(0);
    let browser = "chromium --headless --no-sandbox --disable-gpu --enable-logging=stderr";
    sandbox
        .sh(&format!(
            r#"{browser} --dump-dom "file://$PWD/report.html""#
        ))
        .exits(0)
        .says("1 of 5 needs attention")
        .says("&lt;img src=x")
        .never_says("<img")
        .never_says("<script")
        .never_says("CONSOLE");
}
