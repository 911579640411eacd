//! Signals reach the job as they would without us, and only the deadline ends it.

use std::time::Duration;

use nix::libc::{SIGALRM, SIGHUP, SIGKILL, SIGTERM, SIGUSR1, SIGUSR2, SIGVTALRM};

use super::gnu::{GNU, OURS, assert_like_gnu, with_gnu_tools};
use crate::support::{Running, Sandbox, name_case, wait_until};

/// This runs a command on a terminal, types a line, presses Ctrl-C, and exits as the command does.
const TYPE_AND_INTERRUPT: &str = r#"
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
def until(word):
    seen = b""
    while word not in seen:
        seen += os.read(terminal, 99)
os.write(terminal, b"typed\n")
until(b"got typed")
os.write(terminal, b"\x03")
until(b"heard")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"#;

#[test]
fn signals_that_the_caller_ignores_stay_ignored() {
    assert_like_gnu(&["trap '' PIPE USR1; T 5 sh -c 'kill -PIPE $$; kill -USR1 $$; echo ignored'"]);
}

#[test]
fn a_job_that_signals_its_group_spares_the_caller() {
    assert_like_gnu(&[
        r#"T 5 sh -c 'trap "" TERM; kill 0; echo the caller is spared' 2>/dev/null | cat"#,
    ]);
}

#[test]
fn a_signal_that_the_job_handles_is_passed_on_and_ends_nothing() {
    let sandbox = Sandbox::with_config("notify = [{ command = 'cat > ~/alert', after = 1 }]");
    sandbox.write(
        "job.sh",
        "trap 'echo x >> heard' HUP USR1 USR2 VTALRM
         touch ready; until [ -e go ]; do sleep 0.02; done; exit 3",
    );
    let running = sandbox.start("timeout --name job 1h sh job.sh");
    sandbox.await_file("ready");
    let count_heard = || sandbox.read("heard").lines().count();
    for (earlier, signal) in [SIGHUP, SIGUSR1, SIGUSR2, SIGVTALRM]
        .into_iter()
        .enumerate()
    {
        name_case(signal);
        running.signal(signal);
        wait_until("the job to hear it", || count_heard() > earlier);
    }
    sandbox.write("go", "");

    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["exit-code"]);
    assert!(sandbox.read("alert").contains("exit code 3"));
}

/// Signals a job that then drains for longer than the default delay before KILL, which is 10 s.
fn signal_a_slow_drainer(sandbox: &Sandbox, options: &str, signal: i32) -> Running {
    let job = "trap 'sleep 11; exit 0' HUP TERM; touch ready; while :; do sleep 0.02; done";
    sandbox.write("job.sh", job);
    let running = sandbox.start(&format!("timeout {options} 1h sh job.sh"));
    sandbox.await_file("ready");
    running.signal(signal);
    running
}

#[test]
fn a_signal_from_outside_does_not_start_the_default_timer_for_kill() {
    // The two jobs drain side by side, to save time.
    let first = with_gnu_tools();
    let second = with_gnu_tools();
    let after_hup = signal_a_slow_drainer(&first, "", SIGHUP);
    let after_term = signal_a_slow_drainer(&second, "", SIGTERM);
    after_hup.finish().exits(0);
    after_term.finish().exits(0);
}

#[test]
fn a_signal_from_outside_starts_a_timer_for_kill_that_was_asked_for() {
    let sandbox = with_gnu_tools();
    signal_a_slow_drainer(&sandbox, "-k 0.2", SIGTERM)
        .finish()
        .exits(-SIGKILL);
}

#[test]
fn a_terminal_program_reads_and_hears_ctrl_c_as_under_gnu() {
    let sandbox = with_gnu_tools();
    sandbox.write(
        "job.sh",
        r#"trap 'echo heard; exit 9' INT
           read line; test -t 1 && echo "got $line"; while :; do sleep 0.05; done"#,
    );
    sandbox.write("drive.py", TYPE_AND_INTERRUPT);
    for tool in [GNU, OURS] {
        let script = format!("python3 drive.py {tool} 20 sh job.sh");
        sandbox.sh(&script).exits(9);
    }
}

#[test]
fn kill_follows_term_after_ten_seconds_by_default() {
    let finished = with_gnu_tools()
        .run(r#"timeout -v 0.5 sh -c 'trap "" TERM; sleep 60'"#)
        .exits(137)
        .bounded_by(10_500)
        .says("sending signal TERM")
        .says("sending signal KILL");
    assert!(finished.took >= Duration::from_secs(10), "{finished:?}");
}

#[test]
fn a_child_that_is_cleaning_up_keeps_the_chosen_grace() {
    let sandbox = with_gnu_tools();
    let child = "trap 'sleep 1.5; echo tidy; exit' TERM HUP; while :; do sleep 0.05; done";
    sandbox.write("child.sh", child);
    for options in ["-k 0", "-s HUP -k 30"] {
        let line = format!("timeout {options} 1 sh -c 'sh child.sh; :'");
        sandbox.run(&line).exits(124).says("tidy");
    }
}

#[test]
fn an_alarm_is_the_deadline() {
    let sandbox = with_gnu_tools();
    let running = sandbox.start("timeout 60 sh -c 'touch ready; sleep 60'");
    sandbox.await_file("ready");
    running.signal(SIGALRM);
    running.finish().exits(124);
}
