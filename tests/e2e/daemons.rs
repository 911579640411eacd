//! What becomes of a process that a job puts in a session of its own.

use crate::support::*;

/// It starts a daemon that keeps the job's descriptors, writes to them once `go` exists, and then says so in `wrote`.
const STARTER: &str = "import os, sys, time
reader, writer = os.pipe()
if os.fork():
    os.read(reader, 1)
    print('started', flush=True)
    time.sleep(float(sys.argv[1]))
    sys.exit(0)
os.setsid()
os.write(writer, b'x')
os.execvp('sh', ['sh', 'daemon.sh'])";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("start.py", STARTER);
    sandbox.write(
        "daemon.sh",
        "for i in $(seq 2000); do [ -e go ] && break; sleep 0.02; done; seq 99999 && seq 9 >&2 && touch wrote",
    );
    sandbox
}

#[test]
fn a_daemon_outlives_its_job_without_the_callers_pipe_and_may_still_write() {
    for redirection in ["", "2>&1", "5>&1"] {
        let sandbox = sandbox();
        // This returns only once both of our pipes have closed.
        let finished = sandbox
            .sh(&format!(
                "\"$PR\" timeout 30 python3 start.py 0.2 {redirection}"
            ))
            .exits(0);
        assert_eq!([finished.stdout, finished.stderr], ["started\n", ""]);
        let record = &sandbox.history()[0];
        assert_eq!(record["reason"], "ok");
        assert_mentions(&record["summary"], "left running: ");
        sandbox.write("go", "");
        sandbox.await_file("wrote");
        wait_until("our helper to end with the daemon", || {
            sandbox.is_deserted()
        });
    }
}

#[test]
fn a_daemon_does_not_hold_a_pipe_that_is_neither_stdout_nor_stderr() {
    let sandbox = sandbox();
    sandbox
        .sh("\"$PR\" timeout 30 python3 start.py 0.2 5>&1 >/dev/null")
        .exits(0);
    sandbox.write("go", "");
    sandbox.await_file("wrote");
}

#[test]
fn the_helper_that_a_daemon_talks_through_is_left_with_it() {
    let sandbox = sandbox();
    // This is how ssh's master reaches a host behind ProxyJump, whose helper also moves its stdout aside.
    let starts = "import os, subprocess, time
echoes = 'import os; out = os.dup(1); os.dup2(os.open(os.devnull, os.O_WRONLY), 1); os.write(out, os.read(0, 5))'
helper = subprocess.Popen(['python3', '-c', echoes], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
subprocess.Popen(['sleep', '60'], stdin=subprocess.DEVNULL)
if os.fork():
    time.sleep(0.3)
    os._exit(0)
os.setsid()
while not os.path.exists('go'):
    time.sleep(0.02)
helper.stdin.write(b'alive')
open('heard', 'wb').write(helper.stdout.read(5))";
    sandbox.write("master.py", starts);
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
    let sandbox = sandbox();
    sandbox.configure("notify = [{ command = 'cat > ~/alert', after = 1 }]");
    sandbox
        .run("timeout --name job 30 sh -c 'python3 start.py 0.2; exit 1'")
        .exits(1);
    assert!(sandbox.path("alert").exists());
    sandbox.write("go", "");
    sandbox.await_file("wrote");
}

#[test]
fn a_leftover_beside_a_daemon_is_still_killed() {
    let sandbox = sandbox();
    sandbox
        .run("timeout 30 sh -c 'tail -f start.py >/dev/null & python3 start.py 0.2'")
        .exits(0)
        .says("process: tail");
    assert_eq!(sandbox.reasons(), ["leaked"]);
    sandbox.write("go", "");
    sandbox.await_file("wrote");
    wait_until("the rest to end", || sandbox.is_deserted());
}

#[test]
#[cfg(target_os = "linux")]
fn the_pipe_that_cron_gives_as_stdin_does_not_make_a_leftover_a_helper() {
    let sandbox = sandbox();
    sandbox.write(
        "job.sh",
        "exec 3<&0; tail -f start.py <&3 & python3 start.py 0.2",
    );
    sandbox
        .sh(": | \"$PR\" timeout 30 sh job.sh")
        .exits(0)
        .says("process: tail");
    sandbox.write("go", "");
    wait_until("the rest to end", || sandbox.is_deserted());
}

#[test]
fn a_deadline_a_probe_and_the_option_kill_a_daemon_and_name_it() {
    for (line, code, message) in [
        (
            "timeout 2 python3 start.py 60",
            124,
            "daemons that it had started: ",
        ),
        (
            "timeout --kill-leftovers 30 python3 start.py 0.2",
            0,
            "leftover process",
        ),
        ("run -- python3 start.py 0.2", 1, "behind ("),
    ] {
        let sandbox = sandbox();
        sandbox.run(line).exits(code).says(message);
        sandbox.assert_deserted();
        assert_mentions(&sandbox.history()[0]["details"]["killed"], "sh");
    }
}

/// As a subreaper we inherit orphans just as process 1 does, which the tests against Docker try.
#[cfg(target_os = "linux")]
#[test]
fn orphans_that_come_to_us_are_reaped() {
    use warden::sys::{Kernel, Pid, ProcessTable};
    let sandbox = Sandbox::new();
    let waits = "until [ -e $0 ]; do sleep 0.02; done";
    let running = sandbox.spawn(&mut sandbox.shell(&format!(
        "sh -c '{waits}' end & echo $! > pid; exec \"$PR\" timeout 30 sh -c 'touch ready; {waits}' go"
    )));
    sandbox.await_file("ready");
    sandbox.write("end", "");
    let orphan = Pid::from_raw(sandbox.read("pid").trim().parse().unwrap());
    wait_for(
        std::time::Duration::from_secs(10),
        "it to be reaped",
        || Kernel.process(orphan).is_none(),
    );
    sandbox.write("go", "");
    running.finish().exits(0);
}
