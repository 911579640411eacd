//! These examples need other tools to read or run them.

use std::path::Path;

use serde_json::json;
use simulator::Reply;

use crate::machine::tool;
use crate::services::{await_page, start_service};
use crate::support::{BINARY, Finished, ROOT, Sandbox, llm_probe, origin, serve, serve_by_model};

/// This writes the job's configuration, aimed at a closed port, and prints its shell script.
const EXTRACT_KUBERNETES_JOB: &str = "\
import sys, yaml
settings, job = yaml.safe_load_all(open(sys.argv[1] + '/examples/kubernetes-cronjob.yml'))
configuration = settings['data']['config.toml']
open('config.toml', 'w').write(configuration.replace('my-service.default.svc:8080', '127.0.0.1:1'))
print(job['spec']['jobTemplate']['spec']['template']['spec']['containers'][0]['args'][0])";

const EXTRACT_GITHUB_STEP: &str = "\
import sys, yaml
steps = yaml.safe_load(open(sys.argv[1] + '/examples/github-smoke.yml'))['jobs']['smoke']['steps']
print(next(step['run'] for step in steps if step.get('name') == 'Probe'))";

const LOAD_SCHEMA: &str = "\
import glob, json, sys, tomllib, jsonschema
schema = jsonschema.Draft202012Validator(json.load(open('schema.json')))
";

const VALIDATE_CONFIGURATIONS: &str = "\
for path in glob.glob(sys.argv[1] + '/examples/**/*.toml', recursive=True):
    schema.validate(tomllib.load(open(path, 'rb')))
print(schema.is_valid({'probes': {'p': {'kind': 'http', 'url': 'x', 'timout': '1s'}}}))";

const VALIDATE_RECORDS: &str = "\
for line in open('records'):
    schema.validate(json.loads(line))
print(schema.is_valid({'schema': 1}))";

/// Runs a script, whose argument is the repository, and gives what it printed.
fn python(sandbox: &Sandbox, script: &str) -> String {
    let mut command = sandbox.program(tool("lint/bin/python"));
    command.args(["-c", script, ROOT]);
    sandbox.spawn(&mut command).finish().exits(0).stdout
}

fn with_binary_on_path() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let folder = Path::new(BINARY).parent().unwrap();
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    sandbox
}

#[test]
fn the_kubernetes_job_pushes_to_a_real_pushgateway() {
    let mut sandbox = with_binary_on_path();
    let script = python(&sandbox, EXTRACT_KUBERNETES_JOB);
    let arguments = [
        "--web.listen-address=127.0.0.1:19091",
        "--persistence.file=",
    ];
    let _gateway = start_service(&sandbox, "prometheus-pushgateway", &arguments);
    await_page(&sandbox, "http://127.0.0.1:19091/-/ready", "OK");

    sandbox.set("PROBE_RUNNER_CONFIG", "config.toml");
    sandbox.set("PUSHGATEWAY", "http://127.0.0.1:19091");
    sandbox.sh(&script).exits(0);
    let failing = r#"probe_runner_status\{.*probe="api"\} 2"#;
    await_page(&sandbox, "http://127.0.0.1:19091/metrics", failing);
}

/// Runs the workflow's step against a service that reports this status.
fn smoke_test(sandbox: &mut Sandbox, status: &'static str) -> Finished {
    let service = serve(move |_| Reply::json(200, json!({"status": status})));
    let script = python(sandbox, EXTRACT_GITHUB_STEP);
    sandbox.set("SERVICE_URL", origin(&service));
    sandbox.sh(&script)
}

#[test]
fn the_github_smoke_step_passes() {
    let mut sandbox = with_binary_on_path();
    smoke_test(&mut sandbox, "ok").exits(0);
    assert!(sandbox.read("smoke.xml").contains(r#"failures="0""#));
}

#[test]
fn the_github_smoke_step_can_fail() {
    smoke_test(&mut with_binary_on_path(), "broken")
        .exits(2)
        .says("expectation");
}

#[test]
fn the_configurations_schema_accepts_the_examples_and_refuses_a_mistake() {
    let sandbox = Sandbox::new();
    sandbox.write("schema.json", sandbox.run("schema config").stdout);
    let script = format!("{LOAD_SCHEMA}{VALIDATE_CONFIGURATIONS}");
    assert_eq!(python(&sandbox, &script), "False\n");
}

#[test]
fn the_records_schema_accepts_real_records_and_refuses_a_mistake() {
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    sandbox.run(&llm_probe(&server, "http-500"));
    sandbox.run("timeout 0 true");
    sandbox.run("run -- nothing");
    sandbox.write("records", sandbox.run("history --format json").stdout);
    sandbox.write("schema.json", sandbox.run("schema record").stdout);
    let script = format!("{LOAD_SCHEMA}{VALIDATE_RECORDS}");
    assert_eq!(python(&sandbox, &script), "False\n");
}
