//! A command in advice works as it is typed.

use crate::support::{Sandbox, provider_chain, serve_by_model, text};

/// Gives the arguments of the command that a record's advice quotes.
fn advised(sandbox: &Sandbox, line: &str) -> String {
    let record = sandbox.run(&format!("{line} --format json")).json();
    let quoted = text(&record["advice"]).split('`').nth(1).unwrap();
    quoted.strip_prefix("probe-runner ").unwrap().to_owned()
}

#[test]
fn it_names_the_probe_its_configuration_and_its_history() {
    let server = serve_by_model();
    let sandbox = Sandbox::new();
    let probe = "probes.'my llm' = { kind = 'llm', retries = 0 }";
    sandbox.write("other.toml", provider_chain(&server, &["http-503"]) + probe);
    let command = advised(
        &sandbox,
        "run 'my llm' --config other.toml --state-dir state",
    );
    sandbox
        .run(&format!("{command} --for 0.2s"))
        .exits(2)
        .says("HTTP 503");
    assert!(!sandbox.state().exists());
}

#[test]
fn a_failed_job_leads_to_its_output() {
    let sandbox = Sandbox::new();
    sandbox.run("timeout --name job 5 sh -c 'echo the-output; false'");
    sandbox
        .run(&advised(&sandbox, "show job"))
        .says("the-output");
}

#[test]
fn a_probe_that_its_name_would_not_repeat_gets_no_command() {
    let server = serve_by_model();
    let line = format!(
        "run large-context --base-url {} --model http-503 --retries 0",
        server.base_url()
    );
    Sandbox::new()
        .run(&line)
        .exits(2)
        .never_says("probe-runner wait");
}
