//! Where the kernel offers no subreaper, as on macOS, descendants are tracked by looking for them.

use super::stage::assert_contained_behind;
use crate::support::Sandbox;

const NO_SUBREAPER: &str = "./actor without-subreaper";

#[test]
fn a_grandchild_in_a_new_session_is_ended() {
    assert_contained_behind(NO_SUBREAPER, "grandchild-calls-setsid", "deadline");
}

#[test]
fn a_child_left_behind_is_ended() {
    assert_contained_behind(NO_SUBREAPER, "leaves-a-child", "leaked");
}

#[test]
fn two_hundred_children_are_ended() {
    assert_contained_behind(NO_SUBREAPER, "starts-200", "deadline");
}

#[test]
fn a_grandchild_that_ignores_term_is_ended() {
    assert_contained_behind(NO_SUBREAPER, "grandchild-ignores-term", "deadline");
}

#[test]
fn a_leftover_in_a_shared_group_is_found_and_the_pipeline_is_spared() {
    let sandbox = Sandbox::with_actor();
    // Only a descendant that was seen is known to be ours, so its parent stays for a few looks.
    let line = "timeout --foreground 9 sh -c 'sleep 60 & sleep 0.5'";
    let pipeline = format!(r#"{NO_SUBREAPER} "$PR" {line} | (cat; echo spared)"#);
    sandbox.sh(&pipeline).says("spared");
    sandbox.assert_deserted();
    assert_eq!(sandbox.reasons(), ["leaked"]);
}

#[test]
fn an_unrelated_orphan_in_a_shared_group_is_spared() {
    let sandbox = Sandbox::with_actor();
    sandbox.write(
        "job.sh",
        "touch ready; until [ -e go ]; do sleep 0.02; done",
    );
    let script = format!(
        r#"{NO_SUBREAPER} "$PR" timeout --foreground 20 sh job.sh &
           until [ -e ready ]; do sleep 0.02; done
           (sleep 61 >/dev/null 2>&1 &); touch go; wait"#
    );
    sandbox.sh(&script).exits(0).says_nothing();
    assert_eq!(sandbox.kill_survivors(), ["sleep 61"]);
}

#[test]
fn cleanup_is_not_confirmed_while_something_holds_the_output() {
    for line in ["run --", "timeout --kill-leftovers 9"] {
        let sandbox = Sandbox::with_actor();
        sandbox.sh(&format!(
            r#"{NO_SUBREAPER} "$PR" {line} ./actor escapes-at-once"#
        ));
        let is_confirmed = sandbox.last_record()["process"]["cleanup"] == "confirmed";
        let survivors = sandbox.kill_survivors();
        assert_eq!(survivors.is_empty(), is_confirmed, "{line}");
    }
}
