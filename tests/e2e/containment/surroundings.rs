//! The promises hold whatever we inherit from the caller, and however little the machine allows.

use warden::sys::IS_MACOS;

use super::stage::assert_contained_behind;
use crate::support::{BINARY, Sandbox, origin, serve_by_model};

#[test]
fn inheriting_sigchld_ignored_is_harmless() {
    assert_contained_behind("./actor with-sigchld-ignored", "leaves-a-child", "leaked");
}

#[test]
fn inheriting_blocked_signals_is_harmless() {
    assert_contained_behind("./actor with-signals-blocked", "hangs", "deadline");
}

#[test]
fn inheriting_a_stray_stdout_is_harmless() {
    let wrapper = "./actor with-stray-stdout";
    assert_contained_behind(wrapper, "grandchild-ignores-term", "deadline");
}

#[test]
fn children_that_we_inherited_are_not_ours_to_kill() {
    let sandbox = Sandbox::with_actor();
    sandbox
        .sh(r#"sleep 30 >/dev/null 2>&1 & exec "$PR" run -- ./actor kills-its-parent"#)
        .exits(3);
    assert_eq!(sandbox.kill_survivors(), ["sleep 30"]);
}

#[test]
fn replacing_the_binary_mid_run_is_harmless() {
    let server = serve_by_model();
    let mut sandbox = Sandbox::new();
    sandbox.binary = sandbox.adopt(BINARY.as_ref());
    // macOS starts the file that is at the path, so there the replacement has to be a real one.
    let make_new = if IS_MACOS {
        "cp probe-runner new"
    } else {
        "echo broken > new"
    };
    sandbox.configure(&format!(
        "[probes.upgrade]
         kind = 'command'
         cwd = '~'
         command = '{make_new} && mv new probe-runner'
         [probes.after]
         kind = 'http'
         url = '{}/health'",
        origin(&server)
    ));
    sandbox.run("run --all --jobs 1").exits(0).says("2 ok");
}

fn with_forty_probes() -> Sandbox {
    let probes: Vec<_> = (0..40)
        .map(|index| format!("probes.p{index} = {{ kind = 'command', command = ['true'] }}\n"))
        .collect();
    let sandbox = Sandbox::unprivileged();
    sandbox.configure(&probes.concat());
    sandbox
}

#[test]
fn a_low_limit_on_descriptors_still_lets_every_probe_pass() {
    with_forty_probes()
        .sh(r#"ulimit -n 48; exec "$PR" run --all --jobs 64"#)
        .exits(0)
        .says("40 ok");
}

#[test]
fn a_limit_on_descriptors_that_is_too_low_is_named() {
    with_forty_probes()
        .sh(r#"ulimit -n 10; exec "$PR" run --all"#)
        .exits(3)
        .says("ulimit -n");
}

#[test]
fn a_probe_that_cannot_fork_is_our_own_error() {
    with_forty_probes()
        .sh(r#"exec bash -c 'ulimit -u 1; exec "$PR" run p0'"#)
        .exits(3)
        .says("probe-error");
}

#[test]
fn a_job_that_cannot_fork_is_our_own_error() {
    Sandbox::unprivileged()
        .sh(r#"exec bash -c 'ulimit -u 1; exec "$PR" timeout 5 true'"#)
        .exits(125)
        .says("cannot");
}
