//! A job's reader gets what it would get from GNU's tool, however it reads.

use super::gnu::{assert_like_gnu, with_gnu_tools};

#[test]
fn the_standard_streams_pass_through() {
    assert_like_gnu(&[
        r"printf 'a\0\377b' | T 5 cat",
        "T 5 sh -c 'for i in $(seq 300); do echo out $i; echo err $i >&2; done' 2>&1",
        "T 5 sh -c 'echo err >&2' 2>/dev/null",
        "T 20 seq 500000 | cksum",
        "T 5 sh -c 'test -f /dev/stdout' >file",
    ]);
}

#[test]
fn other_descriptors_pass_through() {
    assert_like_gnu(&[
        "T 5 sh -c 'echo extra >&5' 5>&1",
        "T 5 sh -c 'echo extra >&5' 5>&1 >/dev/null",
        "rm -f f; mkfifo f; T 5 sh -c 'echo both >&5; head -n 1 <&5' 5<>f",
    ]);
}

#[test]
fn a_slow_reader_gets_everything() {
    assert_like_gnu(&[
        "T 5 seq 100000 | (sleep 0.3; cksum)",
        r#"T 30 seq 40000 | while read -r line; do echo "$line"; done | cksum"#,
        "T 30 seq 900000 | { sleep 0.2; dd bs=512 2>/dev/null; } | cksum",
    ]);
}

#[test]
fn a_late_reader_gets_many_small_writes() {
    assert_like_gnu(&[r#"
        { T 2 sh -c 'for i in $(seq 40); do echo $i; sleep .01; done'; echo "inner $?"; } |
        { sleep 3.5; cat; }"#]);
}

#[test]
fn a_reader_that_pauses_near_the_end_gets_the_rest() {
    assert_like_gnu(&[r#"
        {
            T 3 sh -c 'head -c 5000000 /dev/zero; for i in $(seq 300); do echo $i; sleep .001; done'
            echo "inner $?"
        } | { head -c 4980000 >/dev/null; sleep 4.5; tail -n 301 | tr -d '\0' | cksum; }"#]);
}

#[test]
fn a_late_reader_gets_what_was_written_before_the_deadline() {
    assert_like_gnu(&[
        r#"{ T 0.5 sh -c 'seq 9000; sleep 9'; echo "inner $?"; } | { sleep 2; cksum; }"#,
    ]);
}

#[test]
fn a_late_reader_gets_what_was_written_after_the_deadline() {
    assert_like_gnu(&[r#"
        {
            T --preserve-status 0.5 sh -c 'trap "seq 30000; exit 0" TERM; sleep 9 & wait'
            echo "inner $?"
        } | { sleep 2.5; cksum; }"#]);
}

#[test]
fn a_job_hears_that_its_reader_has_gone() {
    assert_like_gnu(&[
        "T 5 yes | head -n 1",
        r#"{
               T 5 sh -c 'trap "" PIPE; while echo x; do :; done; exit 7' 2>/dev/null
               echo $? >code
           } | head -n 1; cat code"#,
    ]);
}

/// Only GNU's `tail` watches for its reader to leave.
#[cfg(target_os = "linux")]
#[test]
fn a_quiet_job_hears_that_its_reader_has_gone() {
    assert_like_gnu(&[
        "echo READY >log; { T 20 tail -f log; echo $? >code; } | grep -q READY; cat code",
    ]);
}

#[test]
fn a_named_pipe_may_lose_its_reader_and_get_another() {
    assert_like_gnu(&["
        rm -f f; mkfifo f
        T 9 sh -c 'echo one; until [ -e again ]; do sleep 0.02; done; echo two' >f &
        head -n 1 f; sleep 0.2; { touch again; cat; } <f; rm again; wait $!"]);
}

#[test]
fn a_finished_jobs_output_is_delivered_or_the_exit_is_not_zero() {
    for bytes in [100_000, 180_000] {
        let finished = with_gnu_tools().sh(&format!(
            r#"{{ "$PR" timeout --preserve-status 1 head -c {bytes} /dev/zero; echo $? >&2; }} |
               {{ sleep 2.5; wc -c; }}"#
        ));
        let is_whole = finished.stdout.trim() == bytes.to_string();
        let claims_success = finished.stderr.lines().last() == Some("0");
        assert!(is_whole || !claims_success, "{finished:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_for_which_there_is_no_room_is_never_a_success() {
    use std::io::Write;

    const CAPACITY: usize = 1 << 20;
    let (_unread, mut writer) = std::io::pipe().unwrap();
    warden::sys::grow_pipe(&writer, CAPACITY);
    writer.write_all(&vec![0; CAPACITY]).unwrap();

    let sandbox = with_gnu_tools();
    let mut command = sandbox.command("timeout --preserve-status 0.5 echo done");
    let running = sandbox.spawn(command.stdout(writer));
    running.finish().exits(124).says("dropped");
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_could_not_be_written_is_not_a_success() {
    let sandbox = with_gnu_tools();
    sandbox.configure("jobs.j.expect.matches = 'Done'");
    sandbox
        .sh(r#""$PR" timeout --name j 5 echo Done >/dev/full"#)
        .exits(125)
        .says("No space left");
    assert_eq!(sandbox.reasons(), ["probe-error"]);
}
