//! `${NAME}` is filled in from the environment and the `env_file`.

use serde_json::json;
use simulator::{Simulator, wire};

use crate::support::{Finished, Sandbox, assert_mentions, name_case, serve, text};

/// The probe prints the two variables that it is given, one that it is not, and the file.
fn with_env_file() -> Sandbox {
    let sandbox = Sandbox::with_config(
        r#"env_file = 'keys.env'
           [probes.p]
           kind = 'command'
           command = 'echo $X "[$OTHER_KEY]" && cat keys.env'
           env.X = '${STAGE} ${REGION}'"#,
    );
    let variables = "STAGE=file\nREGION=${STAGE}-1\nOTHER_KEY=another-secret";
    sandbox.write(".config/probe-runner/keys.env", variables);
    sandbox
}

#[track_caller]
fn assert_probe_sees(sandbox: &Sandbox, first_line: &str) {
    let record = sandbox.expect("run p", "ok");
    let stdout = &record["output"]["stdout"];
    assert_mentions(stdout, "OTHER_KEY=[redacted]");
    assert_eq!(text(stdout).lines().next(), Some(first_line));
}

#[test]
fn the_env_file_fills_in_variables_and_is_not_exported() {
    assert_probe_sees(&with_env_file(), "file file-1 []");
}

#[test]
fn the_environment_wins_over_the_env_file() {
    let mut sandbox = with_env_file();
    sandbox.set("STAGE", "shell");
    assert_probe_sees(&sandbox, "shell shell-1 []");
}

#[test]
fn a_missing_env_file_does_not_stop_a_key_from_being_masked() {
    let mut sandbox =
        Sandbox::with_config("env_file = 'missing.env'\nproviders.p.api_key_env = 'K'");
    sandbox.set("K", "sk-abcdef");
    sandbox
        .run("run -- sh -c 'echo $K; exit 1'")
        .exits(2)
        .says("missing.env does not exist")
        .never_says("sk-abc");
}

fn with_variables_in_bodies(server: &Simulator) -> Sandbox {
    let url = server.base_url();
    let json_body = r#"{"p": "${P}", "n": ${N:-7}, "t": "$${P}"}"#;
    let mut sandbox = Sandbox::with_config(&format!(
        "probes.json = {{ kind = 'http', url = '{url}', body = '{json_body}' }}
         probes.form = {{ kind = 'http', url = '{url}', body = 'p=${{P}}' }}
         probes.unset = {{ kind = 'http', url = '{url}', body = '${{NOWHERE}}' }}
         providers.p = {{ base_url = '{url}', model = 'm', extra_body.user = '${{P}}' }}"
    ));
    sandbox.set("P", "say \"hi\"");
    sandbox
}

#[test]
fn variables_are_filled_into_each_kind_of_body() {
    let server = serve(wire::healthy);
    with_variables_in_bodies(&server)
        .run("run json form large-context --jobs 1")
        .exits(0);
    let requests = server.requests();
    assert_eq!(
        requests[0].json,
        json!({"p": "say \"hi\"", "n": 7, "t": "${P}"})
    );
    assert_eq!(requests[1].body, "p=say \"hi\"");
    assert_eq!(requests[2].json["user"], "say \"hi\"");
}

#[test]
fn an_unset_variable_in_a_body_is_a_mistake() {
    let server = serve(wire::healthy);
    with_variables_in_bodies(&server).expect("run unset", "config");
}

#[test]
fn a_variable_in_a_models_name_is_a_mistake() {
    let server = serve(wire::healthy);
    with_variables_in_bodies(&server).expect("run large-context --model '${P}'", "config");
}

/// Checks a probe with this command, beside an `env_file` that sets `TOKEN`.
fn check_command(command: &str) -> Finished {
    name_case(command);
    let sandbox = Sandbox::with_config(&format!(
        "env_file = '~/e'\n[probes.p]\nkind = 'command'\ncommand = {command}"
    ));
    sandbox.write("e", "TOKEN=made-up-token");
    sandbox.run("check")
}

#[test]
fn check_points_a_variable_in_a_command_to_env() {
    for command in ["['echo', 'Bearer ${TOKEN}']", "'echo ${TOKEN}'"] {
        let checked = check_command(command).exits(1);
        assert!(checked.stdout.contains("env.TOKEN = "), "{checked:?}");
    }
}

#[test]
fn check_accepts_a_variable_that_a_command_will_get_or_does_not_mean() {
    for command in [
        "'echo ${TOKEN}'\nenv.TOKEN = '${TOKEN}'",
        "['sh', '-ec', 'echo ${HOME}']",
        "['echo', '${Status}']",
    ] {
        check_command(command).exits(0).never_says("env.TOKEN = ");
    }
}
