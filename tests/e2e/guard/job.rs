//! `guard --provider NAME -- COMMAND` serves one job, which is contained and recorded as under `timeout`.

use super::rig::{ANSWER, MAIN_KEY, Providers, QUICK};
use crate::support::Sandbox;

/// It asks for the model that its argument names, as an SDK would, and prints its key and the reply.
const CLIENT: &str = r#"#!/usr/bin/python3
import json, os, sys, urllib.request
key = os.environ["OPENAI_API_KEY"]
assert key == os.environ["ANTHROPIC_API_KEY"] and os.environ["OPENAI_BASE_URL"] == os.environ["ANTHROPIC_BASE_URL"]
headers = {"authorization": "Bearer " + key, "x-api-key": "inherited-for-somebody-else"}
body = json.dumps({"model": sys.argv[1]}).encode()
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
print(key, urllib.request.urlopen(request).read().decode())
"#;

fn with_client(providers: &Providers, more: &str) -> Sandbox {
    let sandbox = providers.sandbox(&format!("{QUICK}\n{more}"));
    sandbox.script("client", CLIENT);
    sandbox
}

#[test]
fn a_job_is_rescued_with_a_token_that_stands_for_the_key() {
    let providers = Providers::by_model();
    let sandbox = with_client(&providers, "providers.main.headers.x-team = 'ours'");
    let run = || {
        sandbox
            .run("guard --provider main -- ./client drip")
            .exits(0)
            .says(ANSWER)
            .never_says(MAIN_KEY)
    };
    let token_in = |stdout: String| stdout.split(' ').next().unwrap().to_owned();
    let token = token_in(run().stdout);
    assert_ne!(token, token_in(run().stdout));

    let sent = &providers.main.requests()[0];
    assert_eq!(
        sent.header("authorization").unwrap(),
        format!("Bearer {MAIN_KEY}")
    );
    assert_eq!(
        [sent.header("x-api-key"), sent.header("x-team")],
        [None, Some("ours")]
    );
    assert_eq!(sandbox.count_records_of("timeout"), 2);
    assert_eq!(sandbox.count_records_of("guard:main"), 2);
    assert!(!sandbox.has_stored(&token));
    sandbox.assert_deserted();
}

#[test]
fn a_proxy_in_the_jobs_environment_is_not_used_for_the_guard() {
    let providers = Providers::by_model();
    let mut sandbox = with_client(&providers, "");
    sandbox.set("http_proxy", "http://127.0.0.1:1");
    sandbox
        .run("guard --provider main -- ./client m")
        .exits(0)
        .says(ANSWER);
}

#[test]
fn the_job_has_its_own_exit_code_and_the_deadline_of_timeout() {
    let providers = Providers::by_model();
    let sandbox = with_client(&providers, "");
    sandbox
        .run("guard --provider main -- sh -c 'exit 7'")
        .exits(7)
        .says_nothing();
    sandbox.run("guard --provider alone --name nightly --timeout 500ms -- sh -c 'sleep 60 & ./client hang'").exits(124).bounded_by(500);
    sandbox.run("show nightly").says("deadline");
    sandbox.assert_deserted();
}

#[test]
fn a_provider_that_cannot_be_used_keeps_the_job_from_starting() {
    let providers = Providers::by_model();
    let mut sandbox = with_client(&providers, "");
    sandbox
        .run("guard --provider mian -- touch ran")
        .exits(125)
        .says("did you mean `main`");
    sandbox.set("MAIN_KEY", "");
    sandbox
        .run("guard --provider main -- touch ran")
        .exits(125)
        .says("MAIN_KEY");
    assert!(!sandbox.has("ran"));
}
