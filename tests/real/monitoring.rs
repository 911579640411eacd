//! Prometheus and its tools, systemd's checker, and a browser.

use std::process::Stdio;
use std::time::Duration;

use crate::support::*;
use crate::tool;

const PROBES: &str = r#"
probes.fine = { kind = "command", command = "true", every = "1h" }
[probes."a\"b\\c<script>"]
"#;

fn with_results() -> Sandbox {
    let server = serve(simulator::by_model);
    let provider = format!(
        "providers.p = {{ base_url = '{}', model = 'm' }}\nprobes.llm.kind = 'llm'",
        server.base_url()
    );
    let hostile = "kind = 'command'\ncommand = 'echo \"<img src=x onerror=alert(1)><script>console.log(1)</script>\"; exit 1'";
    let sandbox = Sandbox::with_config(&format!("{provider}{PROBES}{hostile}"));
    sandbox
        .run("run --all --output prometheus=run.prom")
        .exits(2);
    sandbox
}

pub fn service(sandbox: &Sandbox, program: &str, arguments: &str) -> Running {
    sandbox.spawn(
        sandbox
            .program(tool(&format!("monitoring/usr/bin/{program}")))
            .args(arguments.split(' '))
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    )
}

pub fn await_page(sandbox: &Sandbox, url: &str, pattern: &str) {
    wait_for(Duration::from_secs(90), pattern, || {
        sandbox
            .run(&format!("run --no-record --url {url} --expect '{pattern}'"))
            .code
            == 0
    });
}

#[test]
fn prometheus_scrapes_the_metrics_and_fires_the_rule() {
    let (sandbox, promtool) = (with_results(), tool("monitoring/usr/bin/promtool"));
    let rules = format!("{ROOT}/examples/prometheus-rules.yml");
    sandbox
        .sh("mkdir textfile; \"$PR\" status --format prometheus --out textfile/probes.prom")
        .exits(0);
    sandbox.sh(&format!("P='{}'; $P check metrics < run.prom && $P check metrics < textfile/probes.prom && $P check rules '{rules}'", promtool.display())).exits(0);
    let scraping =
        "scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:19100']}]}]";
    sandbox.write(
        "prometheus.yml",
        format!("global: {{scrape_interval: 1s, evaluation_interval: 1s}}\nrule_files: ['{rules}']\n{scraping}"),
    );
    let _exporter = service(
        &sandbox,
        "prometheus-node-exporter",
        "--web.listen-address=127.0.0.1:19100 --collector.disable-defaults --collector.textfile --collector.textfile.directory=textfile",
    );
    let _prometheus = service(
        &sandbox,
        "prometheus",
        "--web.listen-address=127.0.0.1:19090 --config.file=prometheus.yml --storage.tsdb.path=data",
    );
    await_page(
        &sandbox,
        "http://127.0.0.1:19090/api/v1/alerts",
        r#""alertname":"ProbeFailing".*script.*"state":"firing""#,
    );
}

#[test]
fn systemd_accepts_the_printed_and_the_example_units() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "100% $odd \"folder/c.toml",
        ["1h", "6h", "1d", "7d"]
            .map(|every| {
                format!(
                    "probes.{every} = {{ kind = 'command', command = 'true', every = '{every}' }}\n"
                )
            })
            .concat(),
    );
    sandbox
        .run("schedule --for systemd --out units --config '100% $odd \"folder/c.toml'")
        .exits(0);
    sandbox
        .sh(&format!("cp '{ROOT}'/examples/systemd/* units && sed -i \"s|%h/.cargo/bin/probe-runner|$PR|\" units/*"))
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
    let page = sandbox.sh("chromium --headless --no-sandbox --disable-gpu --enable-logging=stderr --dump-dom \"file://$PWD/report.html\"").exits(0);
    page.says("1 of 3 needs attention")
        .says("&lt;img src=x")
        .never_says("<img")
        .never_says("<script")
        .never_says("CONSOLE");
}
