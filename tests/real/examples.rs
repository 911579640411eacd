//! The examples that need other tools to read or run them.

use crate::monitoring::{await_page, service};
use crate::support::*;
use crate::tool;

fn python(sandbox: &Sandbox, script: &str) -> Finished {
    sandbox
        .spawn(
            sandbox
                .program(tool("lint/bin/python"))
                .args(["-c", script, ROOT]),
        )
        .finish()
        .exits(0)
}

fn with_binary_on_path() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "PATH",
        format!(
            "{}:/usr/bin:/bin",
            sandbox.binary.parent().unwrap().display()
        ),
    );
    sandbox
}

#[test]
fn the_kubernetes_job_pushes_to_a_real_pushgateway() {
    let mut sandbox = with_binary_on_path();
    let extract = "import sys, yaml
settings, job = yaml.safe_load_all(open(sys.argv[1] + '/examples/kubernetes-cronjob.yml'))
open('config.toml', 'w').write(settings['data']['config.toml'].replace('my-service.default.svc:8080', '127.0.0.1:1'))
print(job['spec']['jobTemplate']['spec']['template']['spec']['containers'][0]['args'][0])";
    let script = python(&sandbox, extract).stdout;
    let _gateway = service(
        &sandbox,
        "prometheus-pushgateway",
        "--web.listen-address=127.0.0.1:19091 --persistence.file=",
    );
    await_page(&sandbox, "http://127.0.0.1:19091/-/ready", "OK");
    sandbox.set("PROBE_RUNNER_CONFIG", "config.toml");
    sandbox.set("PUSHGATEWAY", "http://127.0.0.1:19091");
    sandbox.sh(&script).exits(0);
    await_page(
        &sandbox,
        "http://127.0.0.1:19091/metrics",
        r#"probe_runner_status\{.*probe="api"\} 2"#,
    );
}

#[test]
fn the_github_smoke_step_passes_and_can_fail() {
    let mut sandbox = with_binary_on_path();
    let server = serve(|request| {
        let status = if request.index == 0 { "ok" } else { "broken" };
        simulator::Reply::json(200, serde_json::json!({ "status": status }))
    });
    let extract = "import sys, yaml
steps = yaml.safe_load(open(sys.argv[1] + '/examples/github-smoke.yml'))['jobs']['smoke']['steps']
print(next(step['run'] for step in steps if step.get('name') == 'Probe'))";
    let script = python(&sandbox, extract).stdout;
    sandbox.set("SERVICE_URL", format!("http://127.0.0.1:{}", server.port()));
    sandbox.sh(&script).exits(0);
    assert!(sandbox.read("smoke.xml").contains("failures=\"0\""));
    sandbox.sh(&script).exits(2).says("expectation");
}

#[test]
fn the_schemas_accept_the_examples_and_real_records_and_refuse_mistakes() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    sandbox.run(&format!(
        "run large-context --base-url {} --model http-500 --retries 0",
        server.base_url()
    ));
    sandbox.sh("\"$PR\" timeout 0 true; \"$PR\" run -- nothing; \"$PR\" history --format json > records; for of in config record; do \"$PR\" schema $of > $of; done");
    let validate = "import glob, json, sys, tomllib, jsonschema
config, record = (jsonschema.Draft202012Validator(json.load(open(name))) for name in ('config', 'record'))
for path in glob.glob(sys.argv[1] + '/examples/**/*.toml', recursive=True): config.validate(tomllib.load(open(path, 'rb')))
for line in open('records'): record.validate(json.loads(line))
print(config.is_valid({'probes': {'p': {'kind': 'http', 'url': 'x', 'timout': '1s'}}}), record.is_valid({'schema': 1}))";
    python(&sandbox, validate).says("False False");
}
