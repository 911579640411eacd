//! Options, durations and exit codes are GNU's.

use super::gnu::assert_like_gnu;

#[test]
fn a_jobs_own_ending_is_passed_on() {
    assert_like_gnu(&[
        "T 5 true",
        "T 5 sh -c 'exit 42'",
        "T 5 ./no-shebang x",
        "T 5 sh -c 'kill -USR1 $$'",
    ]);
}

#[test]
fn a_program_that_cannot_be_run_has_gnus_code() {
    assert_like_gnu(&[
        "T 5 no-such-program",
        "T 5 ./not-executable",
        "T 5 /tmp",
        "T 5 ''",
    ]);
}

#[test]
fn a_deadline_has_gnus_code() {
    assert_like_gnu(&[
        "T 0.1 sleep 9",
        "T --foreground 0.1 sleep 9",
        "T --preserve-status 0.1 sleep 9",
        r#"T --pres 0.3 sh -c 'trap "exit 5" TERM; sleep 9 & wait'"#,
    ]);
}

#[test]
fn the_signal_is_chosen_as_for_gnu() {
    assert_like_gnu(&[
        "T -s KILL 0.1 sleep 9",
        "T --signal=sigint 0.1 sleep 9",
        "T -s 1 0.1 sleep 9",
        "T -s 0 0.1 sleep 0.3",
    ]);
}

#[test]
fn kill_after_is_gnus() {
    assert_like_gnu(&[
        r#"T -k 0.1 0.3 sh -c 'trap "" TERM; sleep 9'"#,
        r#"T -k0 0.2 sh -c 'trap "" TERM; sleep 0.5; echo survived'"#,
    ]);
}

#[test]
fn a_job_may_start_a_session_of_its_own() {
    assert_like_gnu(&[
        "T 5 python3 -c 'import os; os.setsid()'",
        "T 0.5 python3 -c 'import os, time; os.setsid(); time.sleep(9)'",
    ]);
}

#[test]
fn options_may_be_repeated_and_shortened() {
    assert_like_gnu(&["T -k 1 -k 2 -- 5 true", "T --s IOT --k 1 --p --f 5 true"]);
}

#[test]
fn options_end_at_the_duration() {
    assert_like_gnu(&[
        "T 5 echo -k 1 --help -v --config x",
        "T 5 -v true",
        "T 5 echo -- a",
    ]);
}

#[test]
fn usage_errors_are_gnus() {
    assert_like_gnu(&[
        "T ",
        "T 5",
        "T --nonsense 5 true",
        "T -s NOPE 5 true",
        "T -k x 5 true",
    ]);
}

#[test]
fn durations_are_gnus() {
    assert_like_gnu(&[
        "T x true",
        "T -1 true",
        "T 1ms true",
        "T 1h30m true",
        "T '' true",
        "T nan true",
        "T '5 ' true",
        "T ' 5' true",
        "T +5 true",
        "T 0 sleep 0.1",
        "T inf true",
        "T 1e30d true",
        "T .5m true",
        "T 1e-1 sleep 9",
        "T 0x.2 sleep 9",
        "T 0.002m sleep 9",
    ]);
}

#[test]
fn arguments_and_the_environment_pass_through() {
    assert_like_gnu(&[
        r#"T 5 printf '%s|' "$(printf '\377\376')" '' 'a b'"#,
        "X=1 T 5 sh -c 'echo $X; pwd; umask'",
    ]);
}
