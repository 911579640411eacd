//! Pipes, links and open descriptors, where a plain file is expected.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn a_pipe_that_nobody_writes_is_bounded() {
    for (configuration, line) in [
        ("env_file = '~/pipe'", "run --timeout 500ms -- true"),
        (
            "env_file = '~/pipe'\nprobes.p = { kind = 'command', command = 'true', timeout = '500ms' }",
            "run p",
        ),
        (
            "providers.p = { base_url = 'http://127.0.0.1:1', model = 'm', api_key_file = '~/pipe' }",
            "run large-context --timeout 500ms",
        ),
    ] {
        let sandbox = Sandbox::with_config(configuration);
        sandbox.sh("mkfifo pipe").exits(0);
        sandbox
            .run(line)
            .exits(3)
            .says("pipe or device")
            .bounded_by(500);
        assert_eq!(sandbox.reasons(), ["config"]);
    }
}

#[test]
fn a_key_can_come_through_a_pipe_for_several_probes() {
    let server = serve(simulator::by_model);
    let sandbox = Sandbox::with_config(&format!(
        "providers.p = {{ base_url = '{}', model = 'm', api_key_file = '~/pipe' }}\nprobes.a.kind = 'llm'\nprobes.b.kind = 'llm'",
        server.base_url()
    ));
    sandbox
        .sh("mkfifo pipe; echo sk-piped > pipe & \"$PR\" run --all")
        .exits(0);
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.header("authorization") == Some("Bearer sk-piped"))
    );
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
        sandbox
            .sh(&format!(
                "\"$PR\" run --quiet --output json={path} -- true {redirection}"
            ))
            .exits(0);
        assert!(
            sandbox.read("log").starts_with("earlier\n{\"schema\""),
            "{path}: {}",
            sandbox.read("log")
        );
    }
}

#[test]
fn an_output_file_keeps_its_mode_and_its_links() {
    let sandbox = Sandbox::new();
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    sandbox
        .sh("touch private shared; chmod 600 private; chmod 664 shared; ln -s later link")
        .exits(0);
    sandbox
        .run("run --output json=private --output json=shared --output json=link -- true")
        .exits(0);
    sandbox.run("report --out private").exits(0);
    assert_eq!([mode("private"), mode("shared")], [0o600, 0o664]);
    assert!(sandbox.path("link").is_symlink() && sandbox.read("later").contains("schema"));
}

#[test]
fn output_to_a_pipe_that_nobody_reads_is_bounded() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("mkfifo pipe; \"$PR\" run --output json=pipe -- true")
        .exits(3)
        .says("pipe or device")
        .bounded_by(5000);
    sandbox
        .sh("\"$PR\" run --quiet --output json=pipe -- true & cat pipe")
        .exits(0)
        .says("schema");
}
