//! These tests start this test program again, to play another process.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use super::fixture::{Folder, PROVIDER, passed, started};
use crate::{LockName, Recorder, RetentionSource, Store};

const FOLDER_VARIABLE: &str = "STORE_TEST_FOLDER";

/// This process is killed when it is dropped.
struct OtherProcess {
    child: Child,
    lines: Lines<BufReader<ChildStderr>>,
}

impl OtherProcess {
    fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        Self { child, lines }
    }

    fn next_line(&mut self) -> Option<String> {
        self.lines.next().map(Result::unwrap)
    }

    fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for OtherProcess {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Prepares to run one of the ignored tests below.
fn role(name: &str, folder: &Folder) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--test-threads=1", name]);
    command.env(FOLDER_VARIABLE, folder.path());
    command.stdin(Stdio::piped());
    command.stdout(Stdio::null());
    command.stderr(Stdio::piped());
    command
}

/// Returns `None` unless this process was started for a role.
fn recorder_for_role() -> Option<Recorder> {
    let folder = std::env::var_os(FOLDER_VARIABLE)?;
    let on_warning = Box::new(|warning: &_| eprintln!("{warning}"));
    let store = Store::at(folder.into(), RetentionSource::Known(None), on_warning);
    Some(Recorder::new(store))
}

#[tokio::test]
#[ignore = "another test starts this as a process"]
async fn role_that_records_until_it_is_killed() {
    let Some(recorder) = recorder_for_role() else {
        return;
    };
    recorder.note(&started("long"));
    for number in 0..100_000 {
        let id = number.to_string();
        recorder.note(&started(&id));
        recorder.finish(&passed(&id));
        eprintln!("{id} ok");
        recorder.commit_soon();
        if number % 40 == 0 {
            recorder.commit().await;
        }
    }
}

#[test]
#[ignore = "another test starts this as a process"]
fn role_that_holds_the_spending_lock() {
    let Some(recorder) = recorder_for_role() else {
        return;
    };
    let _claim = recorder.claim(LockName::Spending).unwrap();
    eprintln!("locked");
    std::io::read_to_string(std::io::stdin()).unwrap();
}

#[tokio::test]
#[ignore = "another test starts this as a process"]
async fn role_that_records_one_run() {
    let Some(recorder) = recorder_for_role() else {
        return;
    };
    recorder.note(&started("a"));
    recorder.warm_up();
    recorder.finish(&passed("a"));
    recorder.commit().await;
    let answered_on = recorder.ask(|_| std::thread::current().id()).await;
    eprintln!("in place: {}", answered_on == std::thread::current().id());
}

#[test]
fn a_kill_at_any_instant_loses_no_run() {
    for runs_before_kill in (1..300).step_by(23) {
        let folder = Folder::with_database();
        let mut command = role("role_that_records_until_it_is_killed", &folder);
        let mut other = OtherProcess::start(&mut command);
        let mut finished = vec!["long lost".to_owned()];
        while let Some(line) = other.next_line() {
            finished.push(line);
            if finished.len() == 1 + runs_before_kill {
                other.kill();
            }
        }
        // The kill may have cut the last line short.
        finished.pop_if(|line| !line.ends_with(" ok"));
        let recovered = folder.recovered();
        assert!(recovered.len() > runs_before_kill);
        for run in &finished {
            assert!(recovered.contains(run), "{run} is missing");
        }
        assert_eq!(folder.journals().len(), 0);
        assert_eq!(folder.warnings(), [""; 0]);
    }
}

#[test]
fn a_lock_is_taken_for_as_long_as_its_holder_lives() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    let mut other = OtherProcess::start(&mut role("role_that_holds_the_spending_lock", &folder));
    assert_eq!(other.next_line().unwrap(), "locked");
    assert!(recorder.claim(LockName::Spending).is_none());
    other.kill();
    assert!(recorder.claim(LockName::Spending).is_some());
}

#[tokio::test]
async fn requests_that_wait_together_for_a_stuck_process_give_up_together() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    let mut other = OtherProcess::start(&mut role("role_that_holds_the_spending_lock", &folder));
    assert_eq!(other.next_line().unwrap(), "locked");
    let limit = Duration::from_millis(500);
    let take_turn = async || drop(recorder.spending_turn(PROVIDER, limit).await);
    let asked = Instant::now();
    tokio::join!(take_turn(), take_turn(), take_turn(), take_turn());
    assert!((limit..limit * 4).contains(&asked.elapsed()));
}

#[test]
fn a_run_is_recorded_even_if_no_thread_can_be_started() {
    let folder = Folder::empty();
    let mut command = role("role_that_records_one_run", &folder);
    // No system has room for such a stack. Unlike `ulimit -u`, this also stops root.
    command.env("RUST_MIN_STACK", (1_u64 << 60).to_string());
    let mut other = OtherProcess::start(&mut command);
    assert_eq!(other.next_line().unwrap(), "in place: true");
    assert_eq!(folder.stored(), ["a ok"]);
}
