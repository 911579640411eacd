//! Pipes, links and open descriptors may stand where a plain file is expected.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Sandbox, serve_by_model};

fn with_pipe(configuration: &str) -> Sandbox {
    let sandbox = Sandbox::with_config(configuration);
    sandbox.sh("mkfifo pipe").exits(0);
    sandbox
}

fn mode_of(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_pipe_that_nobody_writes_is_bounded() {
    let piped_variables = "env_file = '~/pipe'
        probes.p = { kind = 'command', command = 'true', timeout = '500ms' }";
    let piped_key =
        "providers.p = { base_url = 'http://127.0.0.1:1', model = 'm', api_key_file = '~/pipe' }";
    for (configuration, line) in [
        ("env_file = '~/pipe'", "run --timeout 500ms -- true"),
        (piped_variables, "run p"),
        (piped_key, "run large-context --timeout 500ms"),
    ] {
        let sandbox = with_pipe(configuration);
        sandbox
            .run(line)
            .exits(3)
            .says("pipe or device")
            .bounded_by(500);
        assert_eq!(sandbox.reasons(), ["config"], "{line}");
    }
}

#[test]
fn a_key_can_come_through_a_pipe_for_several_probes() {
    let server = serve_by_model();
    let sandbox = with_pipe(&format!(
        "providers.p = {{ base_url = '{}', model = 'm', api_key_file = '~/pipe' }}
         probes.a.kind = 'llm'
         probes.b.kind = 'llm'",
        server.base_url()
    ));
    sandbox
        .sh(r#"echo sk-piped > pipe & "$PR" run --all"#)
        .exits(0);
    for request in server.requests() {
        assert_eq!(request.header("authorization"), Some("Bearer sk-piped"));
    }
}

#[test]
fn output_to_an_open_descriptor_is_added_to_what_is_there() {
    for (path, redirection) in [
        ("/dev/stdout", ">>log"),
        ("/dev/stderr", "2>>log"),
        ("/dev/fd/5", "5>>log"),
        ("log", ">>log"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("log", "earlier\n");
        let script = format!(r#""$PR" run --quiet --output json={path} -- true {redirection}"#);
        sandbox.sh(&script).exits(0);
        let log = sandbox.read("log");
        assert!(log.starts_with("earlier\n{\"schema\""), "{path}: {log}");
    }
}

#[test]
fn an_output_file_keeps_its_mode() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("touch private shared; chmod 600 private; chmod 664 shared")
        .exits(0);
    sandbox
        .run("run --output json=private --output json=shared -- true")
        .exits(0);
    sandbox.run("report --out private").exits(0);
    assert_eq!(mode_of(&sandbox, "private"), 0o600);
    assert_eq!(mode_of(&sandbox, "shared"), 0o664);
}

#[test]
fn output_goes_through_a_link_even_to_a_file_that_does_not_exist_yet() {
    let sandbox = Sandbox::new();
    sandbox.sh("ln -s later link").exits(0);
    sandbox.run("run --output json=link -- true").exits(0);
    assert!(sandbox.path("link").is_symlink());
    assert!(sandbox.read("later").contains("schema"));
}

#[test]
fn output_to_a_pipe_that_nobody_reads_is_bounded() {
    with_pipe("")
        .run("run --output json=pipe -- true")
        .exits(3)
        .says("pipe or device")
        .bounded_by(5000);
}

#[test]
fn output_to_a_pipe_reaches_its_reader() {
    with_pipe("")
        .sh(r#""$PR" run --quiet --output json=pipe -- true & cat pipe"#)
        .exits(0)
        .says("schema");
}
