//! The program as users get it, outside the checkout. `scripts/test-real` builds both forms first.

use std::path::PathBuf;

use crate::support::*;

fn assert_works(mut sandbox: Sandbox, binary: PathBuf) {
    sandbox.binary = binary;
    sandbox.run("demo").exits(0);
    let server = serve(simulator::by_model);
    sandbox.expect(
        &format!(
            "run large-context --base-url {} --model m",
            server.base_url().replace("127.0.0.1", "localhost")
        ),
        "ok",
    );
}

#[test]
fn the_archive_and_the_debian_package_work() {
    for (unpack, prefix) in [
        ("tar -xzf \"$0\"/*.tar.gz --strip-components=1", "."),
        ("dpkg -x \"$0\"/*.deb .", "usr"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .spawn(sandbox.shell(unpack).arg(format!("{ROOT}/target/package")))
            .finish()
            .exits(0);
        for file in [
            "man/man1/probe-runner-hermes-rerun.1.gz",
            "bash-completion/completions/probe-runner",
            "doc/probe-runner/docs/timeout.md",
        ] {
            assert!(
                sandbox.path(&format!("{prefix}/share/{file}")).is_file(),
                "{file}"
            );
        }
        let binary = sandbox.path(&format!("{prefix}/bin/probe-runner"));
        assert_works(sandbox, binary);
    }
}

#[test]
fn an_install_from_a_git_url_works() {
    let sandbox = Sandbox::new();
    let binary = sandbox.adopt(format!("{ROOT}/target/from-git/bin/probe-runner").as_ref());
    assert_works(sandbox, binary);
}
