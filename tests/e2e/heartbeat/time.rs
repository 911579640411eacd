//! The time in a heartbeat file is read as scripts write it.

use super::inbox::{backdate, with_inbox};
use crate::support::{Sandbox, assert_mentions, minutes_ago, name_case};

fn in_china(keys: &str) -> Sandbox {
    let mut sandbox = with_inbox(keys);
    sandbox.set("TZ", "CST-8");
    sandbox
}

#[test]
fn every_common_way_to_write_the_time_is_read() {
    let sandbox = in_china("max_age = '10m'");
    for writer in [
        "date",
        "date +%s",
        "date +%s000",
        "date -u +%FT%TZ",
        "date '+%F %T'",
        r#"printf '\357\273\277%s\r\n\r\n' "$(date)""#,
    ] {
        name_case(writer);
        sandbox.sh(&format!("{writer} > beat")).exits(0);
        sandbox.expect("run inbox", "ok");
    }
}

#[test]
fn an_empty_file_is_as_old_as_its_last_change() {
    let sandbox = in_china("max_age = '10m'");
    sandbox.write("beat", "");
    sandbox.expect("run inbox", "ok");
    backdate(&sandbox, "beat", 1);
    sandbox.expect("run inbox", "stale");
}

#[test]
fn a_time_that_is_in_doubt_is_a_mistake() {
    let sandbox = in_china("max_age = '10m'");
    for (content, cause) in [
        ("01/02/2027 10:00", "is not epoch"),
        ("Sat Jan  2 02:20:41 EST 2027", "ambiguous"),
        (&minutes_ago(-480).to_string(), "future"),
    ] {
        name_case(content);
        sandbox.write("beat", content);
        assert_mentions(&sandbox.expect("run inbox", "config")["summary"], cause);
    }
}

#[test]
fn time_from_mtime_ignores_what_the_file_says() {
    let sandbox = in_china("time_from = 'mtime'");
    sandbox.write("beat", minutes_ago(-480).to_string());
    sandbox.expect("run inbox", "ok");
}

#[test]
fn a_file_that_blocks_on_open_is_a_deadline() {
    let sandbox = with_inbox("timeout = '500ms'");
    sandbox.sh("mkfifo beat").exits(0);
    sandbox
        .run("run inbox")
        .exits(2)
        .says("still reading the heartbeat file")
        .bounded_by(1500);
    sandbox.assert_deserted();
}
