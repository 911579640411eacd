//! `init` writes a first configuration, and `check` says whether one can run.

use crate::support::{Sandbox, serve_by_model, write_hermes_home};

const CONFIGURATION: &str = ".config/probe-runner/config.toml";

fn without_docker() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOCKER_HOST", "unix:///no/such/socket");
    sandbox
}

/// The shell provides a program, a key and a proxy, none of which cron would.
fn in_a_rich_shell(configuration: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_config(configuration);
    sandbox.script("bin/mytool", "");
    let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
    sandbox.set("PATH", path);
    sandbox.set("KEY", "sk-in-the-shell");
    sandbox.set("https_proxy", "http://127.0.0.1:1");
    sandbox
}

#[test]
fn init_writes_a_working_configuration() {
    let sandbox = without_docker();
    sandbox.run("init").exits(0);
    sandbox.run("check").exits(0);
    sandbox.run("run --all").exits(0);
}

#[test]
fn init_never_overwrites() {
    let sandbox = without_docker();
    sandbox.configure("# mine");
    sandbox.run("init").exits(3).says("left alone");
    assert_eq!(sandbox.read(CONFIGURATION), "# mine");
}

#[test]
fn init_uses_what_it_finds_and_copies_no_secret() {
    let mut sandbox = without_docker();
    let server = serve_by_model();
    write_hermes_home(&sandbox, &server);
    sandbox.write("wiki/heartbeat/in \"box.last-run", "");
    sandbox.set("https_proxy", "http://me:proxy-password@127.0.0.1:1");

    sandbox.run("init").exits(0).says("Hermes").says("a proxy");
    sandbox
        .run("run --all")
        .exits(0)
        .says("large-context")
        .says("hermes-cron")
        .says("in \"box-heartbeat");
    let written = sandbox.read(CONFIGURATION);
    assert!(!written.contains("proxy-password"), "{written}");
    assert!(!written.contains("sk-"), "{written}");
}

#[test]
fn check_cron_shows_what_the_shell_alone_provides() {
    let sandbox = in_a_rich_shell(
        "providers.p = { base_url = 'https://api.test/v1', model = 'm', api_key_env = 'KEY' }
         probes.llm.kind = 'llm'
         probes.tool = { kind = 'command', command = ['mytool'] }
         probes.web = { kind = 'http', url = 'https://web.test' }",
    );
    sandbox.run("check").exits(0).never_says("sk-in");
    sandbox
        .run("check --cron")
        .exits(3)
        .says("under cron, probe llm: the variable KEY is not set")
        .says("mytool was not found")
        .says("https://web.test/, proxy none");
}

#[test]
fn check_cron_passes_probes_that_need_nothing_of_the_shell() {
    in_a_rich_shell("probes.tool = { kind = 'command', command = ['true'] }")
        .run("check --cron")
        .exits(0)
        .says("are the same");
}

#[test]
fn check_finds_what_could_not_run() {
    for (configuration, cause) in [
        (
            "probes.p = { kind = 'command', command = 'nosuchtool --x' }",
            "nosuchtool was not found",
        ),
        (
            "[probes.p]
             kind = 'docker-exec'
             container = 'c'
             command = 'true'
             stdin_file = 'gone'",
            "stdin_file",
        ),
        (
            "probes.p = { kind = 'http', url = 'http://x.test', headers.'A: b' = '' }",
            "a header's name",
        ),
        (
            "jobs.j.needs = ['wechat-ban']",
            "/no/such/socket does not exist",
        ),
        (
            "[[notify]]\nwebhook = 'http://127.0.0.1:1'\nformat = 'telegram'",
            "needs a chat_id",
        ),
        ("env_file = 'gone'", "gone does not exist"),
    ] {
        let sandbox = without_docker();
        sandbox.configure(configuration);
        sandbox.run("check").exits(3).says(cause);
    }
}

#[test]
fn completions_cover_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let line = format!("completions {shell}");
        Sandbox::new().run(&line).exits(0).says("wechat-ban");
    }
}
