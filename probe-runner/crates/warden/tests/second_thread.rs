//! A process that already has a second thread may not fork, and must still run probes and jobs.
//!
//! Its wardens are copies of this very program, so it needs a `main` of its own in place of the test harness.

use std::ffi::OsString;
use std::time::Duration;

use futures_util::stream;
use model::expect::{Expect, Stream};
use model::record::Cleanup;
use warden::sys::{Launch, Placement};
use warden::{Demand, Ending, Exit, Interrupts, Job, LeftoverPolicy, Listener, ProbeTask, Wardens};

const TIMEOUT: Duration = Duration::from_secs(30);

fn main() {
    let first_argument = std::env::args_os().nth(1).unwrap_or_default();
    if let Some(result) = warden::run_helper(&first_argument) {
        return result.unwrap();
    }
    std::thread::spawn(std::thread::park);
    let wardens = Wardens::start(Demand {
        probes: 1,
        job: true,
    })
    .unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(a_probe_is_heard_on_each_stream(&wardens));
    runtime.block_on(a_job_runs_to_its_own_end(&wardens));
}

async fn a_probe_is_heard_on_each_stream(wardens: &Wardens) {
    let probe = ProbeTask {
        launch: Launch::new(
            shell("cat; printf err >&2; printf reply >&0"),
            Placement::Session,
        ),
        stdin: Some(b"input".to_vec()),
        timeout: TIMEOUT,
        kill_after: Duration::ZERO,
    };
    let mut heard = Heard::default();
    let outcome = wardens
        .run_probe(probe, stream::pending(), &mut heard)
        .await;
    assert!(matches!(outcome.ending, Ending::ByItself), "{outcome:?}");
    assert_eq!(heard.stdout, b"input");
    assert_eq!(heard.stderr, b"err");
    assert_eq!(heard.replies, b"reply");
}

async fn a_job_runs_to_its_own_end(wardens: &Wardens) {
    let job = Job {
        env: Vec::new(),
        command: shell("exit 3"),
        timeout: Some(TIMEOUT),
        signal: libc::SIGTERM,
        kill_after: None,
        foreground: false,
        leftovers: LeftoverPolicy::KeepDaemons,
        expect: Expect::default(),
        keeps_tails: false,
    };
    let interrupts = Interrupts::without_signals();
    let outcome = wardens
        .run_job(&job, &interrupts, &mut Heard::default())
        .await
        .outcome;
    assert!(matches!(outcome.ending, Ending::ByItself), "{outcome:?}");
    assert_eq!(outcome.exit, Some(Exit::Exited(3)));
    assert_eq!(outcome.cleanup, Cleanup::Confirmed);
}

fn shell(script: &str) -> Vec<OsString> {
    vec!["sh".into(), "-c".into(), script.into()]
}

#[derive(Default)]
struct Heard {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    replies: Vec<u8>,
}

impl Listener for Heard {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.extend(bytes),
            Stream::Stderr => self.stderr.extend(bytes),
        }
    }

    fn reply(&mut self, bytes: &[u8]) {
        self.replies.extend(bytes);
    }
}
