//! `preflight` and `timeout` apply the same gates.

use crate::support::Sandbox;

const JOBS: &str = r"
    probes.source = { kind = 'command', cwd = '~', command = 'echo >> probed; test -e up' }
    jobs.old = { needs = ['source'], superseded_by = 'sync' }
    jobs.sync = { needs = ['source'], breaker.consecutive = 1, expect.min.'new=(\d+)' = 1 }
";

fn with_source_up() -> Sandbox {
    let sandbox = Sandbox::with_config(JOBS);
    sandbox.write("up", "");
    sandbox
}

#[test]
fn a_superseded_job_is_refused_before_its_needs_are_probed() {
    let sandbox = Sandbox::with_config(JOBS);
    sandbox
        .run("preflight old")
        .exits(2)
        .says("superseded by sync");
    sandbox
        .run("timeout --name old 5 touch ran")
        .exits(125)
        .says("superseded");
    assert!(!sandbox.has("probed"));
    assert!(!sandbox.has("ran"));
}

#[test]
fn a_job_is_refused_until_what_it_needs_is_up() {
    let sandbox = Sandbox::with_config(JOBS);
    sandbox
        .run("preflight sync")
        .exits(2)
        .says("NO    needs source");
    sandbox
        .run("timeout --name sync 5 touch ran")
        .exits(125)
        .says("needs source");
    assert!(!sandbox.has("ran"));

    sandbox.write("up", "");
    sandbox
        .run("preflight sync")
        .exits(0)
        .says("Safe to enable sync");
    sandbox.run("preflight").exits(0);
    sandbox.run("timeout --name sync 5 echo new=2").exits(0);
}

#[test]
fn output_that_is_checked_still_reaches_its_file() {
    let sandbox = with_source_up();
    sandbox
        .sh(r#"echo new=2 | "$PR" timeout --name sync 5 cat > log"#)
        .exits(0);
    assert_eq!(sandbox.read("log"), "new=2\n");
}

#[test]
fn an_unmet_expectation_is_false_health_and_fails_the_next_preflight() {
    let sandbox = with_source_up();
    sandbox
        .run("timeout --name sync 5 echo 30/30 ok new=0")
        .exits(1)
        .says("30/30 ok");
    assert_eq!(sandbox.last_record()["class"], "false-health");
    sandbox
        .run("preflight sync")
        .exits(2)
        .says("NO    breaker sync")
        .says("recent failure");
}

#[test]
fn preflight_cannot_tell_about_an_unknown_job() {
    with_source_up().run("preflight unheard-of").exits(3);
}
