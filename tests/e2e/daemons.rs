//! A process that a job puts in a session of its own may outlive the job.

use crate::support::{Sandbox, assert_mentions, name_case, wait_until};

/// This starts a daemon that keeps the job's descriptors, and stays for as long as its argument
/// says.
const STARTER: &str = "\
import os, sys, time
reader, writer = os.pipe()
if os.fork():
    os.read(reader, 1)
    print('started', flush=True)
    time.sleep(float(sys.argv[1]))
    sys.exit(0)
os.setsid()
os.write(writer, b'x')
os.execvp('sh', ['sh', 'daemon.sh'])";

/// The daemon writes to its descriptors once `go` exists, and then says so in `wrote`.
const DAEMON: &str = "\
for i in $(seq 2000); do [ -e go ] && break; sleep 0.02; done
seq 99999 && seq 9 >&2 && touch wrote";

/// This is how ssh's master reaches a host behind `ProxyJump`, whose helper also moves its stdout
/// aside. The `sleep` beside them is an ordinary leftover.
const MASTER_WITH_HELPER: &str = "\
import os, subprocess, time
echoes = '''import os
out = os.dup(1)
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
os.write(out, os.read(0, 5))'''
pipe = subprocess.PIPE
helper = subprocess.Popen(['python3', '-c', echoes], stdin=pipe, stdout=pipe, bufsize=0)
subprocess.Popen(['sleep', '60'], stdin=subprocess.DEVNULL)
if os.fork():
    time.sleep(0.3)
    os._exit(0)
os.setsid()
while not os.path.exists('go'):
    time.sleep(0.02)
helper.stdin.write(b'alive')
open('heard', 'wb').write(helper.stdout.read(5))";

fn with_starter() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("start.py", STARTER);
    sandbox.write("daemon.sh", DAEMON);
    sandbox
}

#[track_caller]
fn assert_daemon_can_write(sandbox: &Sandbox) {
    sandbox.write("go", "");
    sandbox.await_file("wrote");
}

#[track_caller]
fn assert_daemon_was_killed(sandbox: &Sandbox) {
    sandbox.assert_deserted();
    assert_mentions(&sandbox.last_record()["details"]["killed"], "sh");
}

#[test]
fn a_daemon_outlives_its_job_without_the_callers_pipe_and_may_still_write() {
    for redirection in ["", "2>&1", "5>&1"] {
        name_case(redirection);
        let sandbox = with_starter();
        let script = format!(r#""$PR" timeout 30 python3 start.py 0.2 {redirection}"#);
        // This returns only once both of our pipes have closed.
        let finished = sandbox.sh(&script).exits(0);
        assert_eq!(finished.stdout, "started\n");
        assert_eq!(finished.stderr, "");

        let record = sandbox.last_record();
        assert_eq!(record["reason"], "ok");
        assert_mentions(&record["summary"], "left running: ");
        assert_daemon_can_write(&sandbox);
        wait_until("our helper to end with the daemon", || {
            sandbox.is_deserted()
        });
    }
}

#[test]
fn a_daemon_does_not_hold_a_pipe_that_is_neither_stdout_nor_stderr() {
    let sandbox = with_starter();
    sandbox
        .sh(r#""$PR" timeout 30 python3 start.py 0.2 5>&1 >/dev/null"#)
        .exits(0);
    assert_daemon_can_write(&sandbox);
}

#[test]
fn the_helper_that_a_daemon_talks_through_is_left_with_it() {
    let sandbox = Sandbox::new();
    sandbox.write("master.py", MASTER_WITH_HELPER);
    sandbox
        .run("timeout 30 python3 master.py")
        .exits(0)
        .says("killed 1 leftover process: sleep");
    sandbox.write("go", "");
    wait_until("the rest to end", || sandbox.is_deserted());
    assert_eq!(sandbox.read("heard"), "alive");
}

#[test]
fn a_daemon_survives_the_alert_that_follows_its_job() {
    let sandbox = with_starter();
    sandbox.configure("notify = [{ command = 'cat > ~/alert', after = 1 }]");
    sandbox
        .run("timeout --name job 30 sh -c 'python3 start.py 0.2; exit 1'")
        .exits(1);
    assert!(sandbox.has("alert"));
    assert_daemon_can_write(&sandbox);
}

#[test]
fn a_leftover_beside_a_daemon_is_still_killed() {
    let sandbox = with_starter();
    sandbox
        .run("timeout 30 sh -c 'tail -f start.py >/dev/null & python3 start.py 0.2'")
        .exits(0)
        .says("process: tail");
    assert_eq!(sandbox.reasons(), ["leaked"]);
    assert_daemon_can_write(&sandbox);
    wait_until("the rest to end", || sandbox.is_deserted());
}

#[cfg(target_os = "linux")]
#[test]
fn the_pipe_that_cron_gives_as_stdin_does_not_make_a_leftover_a_helper() {
    let sandbox = with_starter();
    sandbox.write(
        "job.sh",
        "exec 3<&0; tail -f start.py <&3 & python3 start.py 0.2",
    );
    sandbox
        .sh(r#": | "$PR" timeout 30 sh job.sh"#)
        .exits(0)
        .says("process: tail");
    sandbox.write("go", "");
    wait_until("the rest to end", || sandbox.is_deserted());
}

#[test]
fn the_deadline_kills_a_daemon_and_names_it() {
    let sandbox = with_starter();
    sandbox
        .run("timeout 2 python3 start.py 60")
        .exits(124)
        .says("daemons that it had started: ");
    assert_daemon_was_killed(&sandbox);
}

#[test]
fn kill_leftovers_kills_a_daemon_and_names_it() {
    let sandbox = with_starter();
    sandbox
        .run("timeout --kill-leftovers 30 python3 start.py 0.2")
        .exits(0)
        .says("leftover process");
    assert_daemon_was_killed(&sandbox);
}

#[test]
fn a_probes_daemon_is_killed_and_named() {
    let sandbox = with_starter();
    sandbox
        .run("run -- python3 start.py 0.2")
        .exits(1)
        .says("behind (");
    assert_daemon_was_killed(&sandbox);
}

/// As a subreaper we inherit orphans just as process 1 does, which the tests against Docker try.
#[cfg(target_os = "linux")]
#[test]
fn orphans_that_come_to_us_are_reaped() {
    use std::time::Duration;

    use crate::support::wait_for;

    let sandbox = Sandbox::new();
    let await_file = "until [ -e $0 ]; do sleep 0.02; done";
    let running = sandbox.start_sh(&format!(
        r#"sh -c '{await_file}' end & echo $! > pid
           exec "$PR" timeout 30 sh -c 'touch ready; {await_file}' go"#
    ));
    sandbox.await_file("ready");
    sandbox.write("end", "");

    // A zombie keeps its folder in /proc until it is reaped.
    let orphan: u32 = sandbox.read("pid").trim().parse().unwrap();
    let is_reaped = || !std::fs::exists(format!("/proc/{orphan}")).unwrap();
    wait_for(Duration::from_secs(10), "it to be reaped", is_reaped);
    sandbox.write("go", "");
    running.finish().exits(0);
}
