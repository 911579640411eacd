//! `timeout`, mostly by comparison with the installed GNU one.

use crate::support::*;

const GNU: &str = if warden::sys::IS_MACOS {
    "gtimeout"
} else {
    "timeout"
};

fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("PATH", "/usr/bin:/bin:/opt/homebrew/bin:/usr/local/bin");
    sandbox
}

/// In `script`, `T` stands for the tool.
fn assert_like_gnu(scripts: &[&str]) {
    let sandbox = sandbox();
    sandbox.script("no-shebang", "echo ran $1");
    sandbox.write("not-executable", "");
    sandbox
        .sh(&format!("{GNU} --version"))
        .says("GNU coreutils");
    for script in scripts {
        let [gnu, ours] = [GNU, "\"$PR\" timeout"].map(|tool| {
            sandbox.sh(&format!(
                "{}; echo \"exit $?\"",
                script.replace("T ", &format!("{tool} "))
            ))
        });
        assert_eq!(
            gnu.bytes, ours.bytes,
            "{script}\nGNU: {gnu:?}\nours: {ours:?}"
        );
    }
}

#[test]
fn exit_codes_are_gnus() {
    assert_like_gnu(&[
        "T 5 true",
        "T 5 sh -c 'exit 42'",
        "T 0.1 sleep 9",
        "T 5 no-such-program",
        "T 5 ./not-executable",
        "T 5 /tmp",
        "T 5 ''",
        "T 5 ./no-shebang x",
        "T 5 sh -c 'kill -USR1 $$'",
        "T -s KILL 0.1 sleep 9",
        "T --signal=sigint 0.1 sleep 9",
        "T -s 1 0.1 sleep 9",
        "T --preserve-status 0.1 sleep 9",
        "T --pres 0.3 sh -c 'trap \"exit 5\" TERM; sleep 9 & wait'",
        "T -k 0.1 0.3 sh -c 'trap \"\" TERM; sleep 9'",
        "T -k0 0.2 sh -c 'trap \"\" TERM; sleep 0.5; echo survived'",
        "T --foreground 0.1 sleep 9",
        "T -s 0 0.1 sleep 0.3",
        "T -k 1 -k 2 -- 5 true",
        "T 5 python3 -c 'import os; os.setsid()'",
        "T 0.5 python3 -c 'import os, time; os.setsid(); time.sleep(9)'",
        "T --s IOT --k 1 --p --f 5 true",
    ]);
}

#[test]
fn usage_and_durations_are_gnus() {
    assert_like_gnu(&[
        "T ",
        "T 5",
        "T --nonsense 5 true",
        "T -s NOPE 5 true",
        "T -k x 5 true",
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
        "T 5 echo -k 1 --help -v --config x",
        "T 5 -v true",
        "T 5 echo -- a",
    ]);
}

#[test]
fn streams_descriptors_and_arguments_pass_through() {
    assert_like_gnu(&[
        "printf 'a\\0\\377b' | T 5 cat",
        "T 5 printf '%s|' \"$(printf '\\377\\376')\" '' 'a b'",
        "T 5 sh -c 'echo extra >&5' 5>&1",
        "T 5 sh -c 'echo extra >&5' 5>&1 >/dev/null",
        "rm -f f; mkfifo f; T 5 sh -c 'echo both >&5; head -n 1 <&5' 5<>f",
        "T 5 sh -c 'for i in $(seq 300); do echo out $i; echo err $i >&2; done' 2>&1",
        "T 5 sh -c 'echo err >&2' 2>/dev/null",
        "T 20 seq 500000 | cksum",
        "T 5 yes | head -n 1",
        "T 5 sh -c 'test -f /dev/stdout' >file",
        "X=1 T 5 sh -c 'echo $X; pwd; umask'",
        "T 5 seq 100000 | (sleep 0.3; cksum)",
        "trap '' PIPE USR1; T 5 sh -c 'kill -PIPE $$; kill -USR1 $$; echo ignored'",
        "T 5 sh -c 'trap \"\" TERM; kill 0; echo the caller is spared' 2>/dev/null | cat",
    ]);
}

#[test]
fn a_late_reader_gets_what_it_would_from_gnu() {
    assert_like_gnu(&[
        "{ T 2 sh -c 'for i in $(seq 40); do echo $i; sleep .01; done'; echo \"inner $?\"; } | { sleep 3.5; cat; }",
        "{ T 3 sh -c 'head -c 5000000 /dev/zero; for i in $(seq 300); do echo $i; sleep .001; done'; echo \"inner $?\"; } | { head -c 4980000 >/dev/null; sleep 4.5; tail -n 301 | tr -d '\\0' | cksum; }",
        "{ T 0.5 sh -c 'seq 9000; sleep 9'; echo \"inner $?\"; } | { sleep 2; cksum; }",
        "{ T --preserve-status 0.5 sh -c 'trap \"seq 30000; exit 0\" TERM; sleep 9 & wait'; echo \"inner $?\"; } | { sleep 2.5; cksum; }",
    ]);
}

#[test]
fn a_slow_or_departing_reader_gets_what_it_would_from_gnu() {
    assert_like_gnu(&[
        "T 30 seq 40000 | while read -r line; do echo \"$line\"; done | cksum",
        "rm -f f; mkfifo f; T 9 sh -c 'echo one; until [ -e again ]; do sleep 0.02; done; echo two' >f & head -n 1 f; sleep 0.2; { touch again; cat; } <f; rm again; wait $!",
        "T 30 seq 900000 | { sleep 0.2; dd bs=512 2>/dev/null; } | cksum",
        "{ T 5 sh -c 'trap \"\" PIPE; while echo x; do :; done; exit 7' 2>/dev/null; echo $? >code; } | head -n 1; cat code",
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
fn a_finished_jobs_output_is_delivered_or_the_exit_is_not_zero() {
    for (bytes, late) in [(100_000, 2.5), (180_000, 2.5)] {
        let finished = sandbox().sh(&format!(
            "{{ \"$PR\" timeout --preserve-status 1 head -c {bytes} /dev/zero; echo $? >&2; }} | {{ sleep {late}; wc -c; }}"
        ));
        let is_whole = finished.stdout.trim() == bytes.to_string();
        assert!(
            is_whole || !finished.stderr.ends_with("\n0\n") && finished.stderr != "0\n",
            "{finished:?}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_for_which_there_is_no_room_is_never_a_success() {
    use std::io::Write;
    let (_unread, mut writer) = std::io::pipe().unwrap();
    warden::sys::grow_pipe(&writer, 1 << 20);
    writer.write_all(&vec![0; 1 << 20]).unwrap();
    let sandbox = sandbox();
    let running = sandbox.spawn(
        sandbox
            .command("timeout --preserve-status 0.5 echo done")
            .stdout(writer),
    );
    running.finish().exits(124).says("dropped");
}

#[test]
fn a_signal_that_the_job_handles_is_passed_on_and_ends_nothing() {
    use nix::libc::{SIGHUP, SIGUSR1, SIGUSR2, SIGVTALRM};
    let sandbox = Sandbox::with_config("notify = [{ command = 'cat > ~/alert', after = 1 }]");
    sandbox.write(
        "job.sh",
        "trap 'echo x >> heard' HUP USR1 USR2 VTALRM; touch ready; until [ -e go ]; do sleep 0.02; done; exit 3",
    );
    let running = sandbox.start("timeout --name job 1h sh job.sh");
    sandbox.await_file("ready");
    for (earlier, signal) in [SIGHUP, SIGUSR1, SIGUSR2, SIGVTALRM]
        .into_iter()
        .enumerate()
    {
        running.signal(signal);
        wait_until("the job to hear it", || {
            sandbox.read("heard").lines().count() > earlier
        });
    }
    sandbox.write("go", "");
    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["exit-code"]);
    assert!(sandbox.read("alert").contains("exit code 3"));
}

#[test]
fn only_the_deadline_or_an_option_starts_the_timer_for_kill() {
    use nix::libc::{SIGHUP, SIGKILL, SIGTERM};
    let cases = [
        ("", SIGHUP, 0),
        ("", SIGTERM, 0),
        ("-k 0.2", SIGTERM, -SIGKILL),
    ];
    // The default delay is 10 s, so the job drains for longer than that.
    let started = cases.map(|(options, signal, code)| {
        let sandbox = sandbox();
        sandbox.write(
            "job.sh",
            "trap 'sleep 11; exit 0' HUP TERM; touch ready; while :; do sleep 0.02; done",
        );
        let running = sandbox.start(&format!("timeout {options} 1h sh job.sh"));
        sandbox.await_file("ready");
        running.signal(signal);
        (sandbox, running, code)
    });
    for (_sandbox, running, code) in started {
        running.finish().exits(code);
    }
}

#[test]
fn a_terminal_program_reads_and_hears_ctrl_c_as_under_gnu() {
    let sandbox = sandbox();
    sandbox.write(
        "job.sh",
        "trap 'echo heard; exit 9' INT; read line; test -t 1 && echo \"got $line\"; while :; do sleep 0.05; done",
    );
    let drive = r#"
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
    sandbox.write("drive.py", drive);
    for tool in [GNU, "\"$PR\" timeout"] {
        sandbox
            .sh(&format!("python3 drive.py {tool} 20 sh job.sh"))
            .exits(9);
    }
}

#[test]
fn kill_follows_term_after_ten_seconds_by_default() {
    let finished = sandbox()
        .run("timeout -v 0.5 sh -c 'trap \"\" TERM; sleep 60'")
        .exits(137)
        .bounded_by(10_500);
    assert!(
        finished
            .says("sending signal TERM")
            .says("sending signal KILL")
            .took
            .as_secs()
            >= 10
    );
}

#[test]
fn leftovers_are_killed_and_reported_unless_kept() {
    let sandbox = sandbox();
    sandbox
        .run("timeout 30 sh -c 'sleep 60 &'")
        .exits(0)
        .says("killed 1 leftover process: sleep");
    sandbox.assert_deserted();
    sandbox.sh("\"$PR\" timeout --keep-leftovers 30 sh -c '(until [ -e go ]; do sleep 0.02; done; echo later) &' && touch go").exits(0).says("later");
    assert_eq!(sandbox.reasons(), ["leaked", "ok"]);
}

#[test]
fn runs_are_recorded_without_arguments_or_output() {
    let sandbox = Sandbox::with_config("this is not TOML, and a job with no name does not care");
    sandbox.run("timeout 5 echo private-argument").exits(0);
    sandbox.configure("");
    let record = &sandbox.history()[0];
    assert_eq!(
        [
            &record["kind"],
            &record["reason"],
            &record["details"]["program"]
        ],
        ["job", "ok", "echo"]
    );
    assert!(!sandbox.has_stored("private-argument"));
}

#[test]
fn a_named_job_does_not_overlap_itself() {
    let sandbox = sandbox();
    let first = sandbox
        .start("timeout --name sync 30 sh -c 'touch ready; until [ -e go ]; do sleep 0.02; done'");
    sandbox.await_file("ready");
    assert_eq!(
        sandbox
            .run("timeout --name sync 30 touch ran")
            .exits(125)
            .stderr
            .lines()
            .count(),
        1
    );
    sandbox.run("timeout --name other 30 true").exits(0);
    sandbox.run("status sync").says("running");
    sandbox.write("go", "");
    first.finish().exits(0);
    assert!(!sandbox.path("ran").exists());
    assert_eq!(
        sandbox.run("status sync --format json").exits(0).json()["reason"],
        "ok"
    );
}

#[test]
fn a_child_that_is_cleaning_up_keeps_the_chosen_grace() {
    let sandbox = sandbox();
    sandbox.write(
        "child.sh",
        "trap 'sleep 1.5; echo tidy; exit' TERM HUP; while :; do sleep 0.05; done",
    );
    for options in ["-k 0", "-s HUP -k 30"] {
        sandbox
            .run(&format!("timeout {options} 1 sh -c 'sh child.sh; :'"))
            .exits(124)
            .says("tidy");
    }
}

#[test]
fn an_alarm_is_the_deadline() {
    let sandbox = sandbox();
    let running = sandbox.start("timeout 60 sh -c 'touch ready; sleep 60'");
    sandbox.await_file("ready");
    running.signal(nix::libc::SIGALRM);
    running.finish().exits(124);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_could_not_be_written_is_not_a_success() {
    let sandbox = Sandbox::with_config("jobs.j.expect.matches = 'Done'");
    sandbox
        .sh("\"$PR\" timeout --name j 5 echo Done >/dev/full")
        .exits(125)
        .says("No space left");
    assert_eq!(sandbox.reasons(), ["probe-error"]);
}
