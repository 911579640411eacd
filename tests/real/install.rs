//! The program works as users get it, outside the checkout. `scripts/test-real` builds each form
//! first.

use crate::support::{Sandbox, repository_path, serve_by_model};

fn assert_works(sandbox: &Sandbox) {
    sandbox.run("demo").exits(0);
    let server = serve_by_model();
    // With a name for the host, the resolver has to work too.
    let url = server.base_url().replace("127.0.0.1", "localhost");
    let line = format!("run large-context --base-url {url} --model m");
    sandbox.expect(&line, "ok");
}

/// In `unpack`, `$0` is the folder of packages. The files must then be under `prefix`.
fn assert_package_works(unpack: &str, prefix: &str) {
    let mut sandbox = Sandbox::new();
    let mut command = sandbox.shell(unpack);
    command.arg(repository_path("target/package"));
    sandbox.spawn(&mut command).finish().exits(0);

    let prefix = sandbox.path(prefix);
    for file in [
        "share/man/man1/probe-runner-hermes-rerun.1.gz",
        "share/bash-completion/completions/probe-runner",
        "share/doc/probe-runner/docs/timeout.md",
    ] {
        assert!(prefix.join(file).is_file(), "{file}");
    }
    sandbox.binary = prefix.join("bin/probe-runner");
    assert_works(&sandbox);
}

#[test]
fn an_install_from_the_archive_works() {
    assert_package_works(r#"tar -xzf "$0"/*.tar.gz --strip-components=1"#, ".");
}

#[test]
fn an_install_from_the_debian_package_works() {
    assert_package_works(r#"dpkg -x "$0"/*.deb ."#, "usr");
}

#[test]
fn an_install_from_a_git_url_works() {
    let mut sandbox = Sandbox::new();
    sandbox.binary = sandbox.adopt(&repository_path("target/from-git/bin/probe-runner"));
    assert_works(&sandbox);
}
