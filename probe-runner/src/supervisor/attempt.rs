//! One supervised attempt: start the work, follow its streams and events, and say what was seen.

use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt};
use model::details::Details;
use model::excerpt::Excerpt;
use model::expect::{self, Checker, Expect};
use model::finding::Finding;
use model::metrics::Metrics;
use model::observation::Observation;
use model::phase::Phase;
use model::reason::Reason;
use model::record::{Cleanup, Output, Process};
use model::redact::Redactor;
use model::text::human;
use nix::libc::SIGTERM;
use probes::kinds::hermes_cron::Inquiry;
use probes::reporter::{RemoteProcess, Update};
use serde_json::Value;
use store::Store;
use tokio::io::AsyncWriteExt;
use warden::absence::Absence;
use warden::pipe::Source;
use warden::sys::{self, End, Launch};
use warden::task::{Inbox, Intent, Outcome, Stop, Task};

use super::Supervisor;
use super::builtin::{Assignment, BUILT_IN_ARGUMENT, BuiltIn};
use crate::plan::Work;

/// What a running attempt has reported so far, already redacted.
#[derive(Default)]
pub struct Evidence {
    pub metrics: Metrics,
    pub details: Details,
    pub last_progress: Option<Instant>,
    pub answer: Option<Value>,
    finding: Option<Finding>,
    remote: Option<RemoteProcess>,
}

pub struct Trial<'a> {
    pub work: &'a Work,
    pub expect: &'a Expect,
    pub timeout: Duration,
    pub kill_after: Duration,
}

impl Supervisor {
    /// A task outside any probe's run, such as a notification.
    pub async fn errand(&self, work: &Work, timeout: Duration) -> Observation {
        let trial = Trial {
            work,
            expect: &Expect::default(),
            timeout,
            kill_after: Duration::from_millis(200),
        };
        self.attempt(&trial, &RefCell::default(), futures_util::stream::pending())
            .await
    }

    pub async fn ask(&self, work: &Work, timeout: Duration) -> Result<Value, Finding> {
        let trial = Trial {
            work,
            expect: &Expect::default(),
            timeout,
            kill_after: Duration::from_millis(200),
        };
        let evidence = RefCell::default();
        let seen = self
            .attempt(&trial, &evidence, futures_util::stream::pending())
            .await;
        evidence.into_inner().answer.ok_or(seen.finding)
    }

    /// An item from `cancel` ends the attempt at once.
    pub(super) async fn attempt(
        &self,
        trial: &Trial<'_>,
        evidence: &RefCell<Evidence>,
        cancel: impl Stream<Item = ()>,
    ) -> Observation {
        // A second signal means now.
        let interrupts = self.interrupts.each().enumerate().map(|(earlier, _)| {
            if earlier == 0 {
                trial.kill_after
            } else {
                Duration::ZERO
            }
        });
        let graces = futures_util::stream::select(interrupts, cancel.map(|()| Duration::ZERO));
        let stops = graces.map(|grace| Stop {
            signal: SIGTERM,
            kill_after: Some(grace),
            intent: Intent::End,
        });
        match self.follow(trial, evidence, stops).await {
            Ok(observation) => observation,
            Err(error) => Finding::new(
                Reason::ProbeError,
                format!("cannot set up the probe: {error}"),
            )
            .into(),
        }
    }

    async fn follow(
        &self,
        trial: &Trial<'_>,
        evidence: &RefCell<Evidence>,
        stops: impl Stream<Item = Stop>,
    ) -> io::Result<Observation> {
        let (mut task, input) = prepare(trial, &self.store, &self.redactor.borrow())?;
        let place = task
            .launch
            .cwd
            .as_ref()
            .map(|cwd| format!(" in {}", cwd.display()))
            .unwrap_or_default();
        let program = format!("{}{place}", task.launch.program.display());
        let mut streams: Vec<OwnedFd> = Vec::new();
        let mut channel = None;
        if input.is_some() {
            let (ours, theirs) = UnixStream::pair()?;
            channel = Some((
                Source::new(ours.try_clone()?)?,
                tokio::net::UnixStream::from_std(ours)?,
            ));
            streams.push(theirs.into());
        }
        let [stdout, stderr] = [(); 2].map(|()| {
            let (reader, writer) = io::pipe()?;
            streams.push(writer.into());
            Source::new(reader)
        });
        let (stdout, stderr) = (stdout?, stderr?);
        task.streams = (if input.is_some() { 0 } else { 1 }..=2)
            .map(|number| vec![number])
            .collect();

        let redactor = self.redactor.borrow().clone();
        let checker = RefCell::new(Checker::new(trial.expect.clone()));
        let [mut out, mut err] = [(); 2].map(|()| Excerpt::new(&redactor));
        let mut inbox = Inbox::default();
        let absence = Absence::until(Instant::now() + trial.timeout);
        let keep = |stream: expect::Stream, excerpt: &mut Excerpt, bytes: &[u8]| {
            absence.note_output(bytes.len());
            excerpt.push(bytes);
            checker.borrow_mut().feed(stream, bytes);
        };
        let is_built_in = matches!(trial.work, Work::BuiltIn(_));
        let mut hear = |bytes: &[u8]| {
            if is_built_in {
                inbox.push(bytes);
                std::iter::from_fn(|| inbox.pop())
                    .for_each(|event| evidence.borrow_mut().note(event, &redactor));
            }
        };
        let converse = async {
            let (Some((events, socket)), Some(input)) = (&mut channel, &input) else {
                return std::future::pending().await;
            };
            // A task that does not read its input is judged by how it ends.
            let _ = socket.write_all(input).await;
            let _ = socket.shutdown().await;
            events.pump(&mut hear).await
        };
        // When both streams are ready their order is unknown, and stdout gets the last word.
        let mut outcome = tokio::select! {
            biased;
            outcome = self.wardens.supervise(task, streams, stops, |_| self.store.warm_up()) => outcome,
            never = converse => match never {},
            never = absence.watch() => match never {},
            never = stderr.pump(|bytes| keep(expect::Stream::Stderr, &mut err, bytes)) => match never {},
            never = stdout.pump(|bytes| keep(expect::Stream::Stdout, &mut out, bytes)) => match never {},
        };
        if let Some((events, _)) = &channel {
            events.drain(&mut hear);
        }
        let is_stderr_closed = stderr.drain(|bytes| keep(expect::Stream::Stderr, &mut err, bytes));
        let is_stdout_closed = stdout.drain(|bytes| keep(expect::Stream::Stdout, &mut out, bytes));
        // Where orphans cannot be adopted, this is the only sign of one that got away.
        outcome.clean &= self.wardens.is_adopting() || (is_stdout_closed && is_stderr_closed);

        let output = Output {
            stdout: out.text(),
            stderr: err.text(),
            truncated: out.is_truncated() || err.is_truncated(),
        };
        let Evidence {
            metrics,
            mut details,
            finding,
            remote,
            answer,
            ..
        } = evidence.take();
        evidence.borrow_mut().answer = answer;
        note_names(&mut details, &outcome);
        let mut process = process_of(&outcome);
        if let (Some(process), Some(remote)) = (&mut process, remote) {
            process.exit_code = remote.exit_code;
            process.leaked += remote.leaked;
            process.cleanup = process.cleanup.max(Cleanup::of(remote.cleanup_confirmed));
        }
        let phase = details.phase.as_ref();
        let cut_short = if outcome.timed_out && absence.may_have_blocked_the_probe() {
            let summary = "probe-runner was stopped or held up, so the probe spent its time waiting to write its output";
            Some(Finding::new(Reason::Interrupted, summary))
        } else {
            cut_short(&outcome, &program, trial.timeout, phase)
        };
        let finding = match (finding, outcome.end) {
            // A built-in that concluded before its deadline struck has the more exact story.
            (Some(finding), _) if finding.reason != Reason::Interrupted => {
                match remote.and_then(|remote| remote.exit_code) {
                    Some(code)
                        if finding.reason == Reason::Ok && !trial.expect.accepts_exit(code) =>
                    {
                        judge_exit(End::Exited(code), trial.expect)
                    }
                    _ => finding,
                }
            }
            _ if let Some(finding) = cut_short => finding,
            (_, Some(end)) if !is_built_in => judge_exit(end, trial.expect),
            (_, end) => {
                let how = end.map_or("it vanished".to_owned(), |end| {
                    judge_exit(end, &Expect::default()).summary
                });
                Finding::new(
                    Reason::ProbeError,
                    format!("the probe itself broke before it had a result: {how}"),
                )
            }
        };
        let finding = judge_output(finding, checker.into_inner());
        if finding.reason.succeeded() {
            details.phase = None;
        }
        Ok(Observation {
            finding: presentable(finding, &redactor),
            metrics,
            details,
            process,
            output,
        })
    }
}

/// The task, and what it gets on stdin.
fn prepare(
    trial: &Trial,
    store: &Store,
    redactor: &Redactor,
) -> io::Result<(Task, Option<Vec<u8>>)> {
    let Trial {
        timeout,
        kill_after,
        ..
    } = *trial;
    Ok(match trial.work {
        Work::Command { launch, stdin } => (
            Task::new(launch.clone(), timeout, kill_after).reaching_into_docker(),
            stdin.clone(),
        ),
        Work::BuiltIn(task) => {
            let mut task = (**task).clone();
            if let BuiltIn::Heartbeat(
                probes::kinds::heartbeat::signals::Spec { sleep_log, .. },
                _,
            )
            | BuiltIn::Hermes(Inquiry { sleep_log, .. }) = &mut task
            {
                *sleep_log = store.sleep_log();
            }
            if let BuiltIn::Hermes(inquiry) = &mut task {
                inquiry.redactor = redactor.clone();
            }
            let input = serde_json::to_vec(&Assignment {
                task,
                timeout,
                kill_after,
            })?;
            (
                Task::new(Launch::of_helper(BUILT_IN_ARGUMENT)?, timeout, kill_after),
                Some(input),
            )
        }
    })
}

pub fn process_of(outcome: &Outcome) -> Option<Process> {
    let (exit_code, signal) = match outcome.end {
        Some(End::Exited(code)) => (Some(code), outcome.sent),
        Some(End::Signalled(signal)) => (None, Some(signal)),
        None => (None, Some(outcome.sent?)),
    };
    Some(Process {
        exit_code,
        signal: signal.map(sys::signal_name),
        leaked: outcome.leaked,
        cleanup: Cleanup::of(outcome.clean),
    })
}

/// Why a task did not come to its own end, if it did not.
pub fn cut_short(
    outcome: &Outcome,
    program: &str,
    timeout: Duration,
    phase: Option<&Phase>,
) -> Option<Finding> {
    let doing = phase.unwrap_or(&Phase::Running);
    if let Some(errno) = outcome.not_started {
        let error = io::Error::from_raw_os_error(errno);
        let is_ours = matches!(
            errno,
            nix::libc::EAGAIN | nix::libc::ENOMEM | nix::libc::EMFILE | nix::libc::ENFILE
        );
        let finding = Finding::new(
            if is_ours {
                Reason::ProbeError
            } else {
                Reason::Config
            },
            format!("cannot start {program}: {error}"),
        );
        return Some(finding.advise(match is_ours {
            true => "The machine is short of processes, memory or descriptors: see `ulimit -a`.",
            false => "Check the program's path and the working directory. Under cron, PATH is only /usr/bin:/bin.",
        }));
    }
    match &outcome.fault {
        Some(fault) => Some(Finding::new(Reason::ProbeError, fault)),
        None if outcome.timed_out => Some(Finding::new(
            Reason::Deadline,
            format!("still {doing} after {}", human::duration(timeout)),
        )),
        None if outcome.stopped => Some(Finding::new(
            Reason::Interrupted,
            format!("interrupted while {doing}"),
        )),
        None => None,
    }
}

pub fn judge_exit(end: End, expect: &Expect) -> Finding {
    match end {
        End::Exited(code) if expect.accepts_exit(code) => {
            Finding::new(Reason::Ok, format!("exit code {code}"))
        }
        End::Exited(code) if expect.exit_code.0.is_empty() => {
            Finding::new(Reason::ExitCode, format!("exit code {code}"))
        }
        End::Exited(code) => Finding::new(
            Reason::ExitCode,
            format!("exit code {code}, expected {:?}", expect.exit_code.0),
        ),
        End::Signalled(signal) => Finding::new(
            Reason::Signal,
            format!("killed by signal {}", sys::signal_name(signal)),
        ),
    }
}

/// Output matters only for work that claims to have succeeded.
pub fn judge_output(finding: Finding, checker: Checker) -> Finding {
    match finding
        .reason
        .succeeded()
        .then(|| checker.finish())
        .flatten()
    {
        Some(unmet) => Finding {
            summary: format!("{}, but {}", finding.summary, unmet.summary),
            ..unmet
        },
        None => finding,
    }
}

pub fn presentable(finding: Finding, redactor: &Redactor) -> Finding {
    Finding {
        summary: redactor.line(&finding.summary),
        advice: finding.advice.map(|advice| redactor.text(&advice)),
        ..finding
    }
}

impl Evidence {
    fn note(&mut self, update: Update, redactor: &Redactor) {
        match update {
            Update::Phase(Phase::Other(text)) => {
                self.details.phase = Some(Phase::Other(redactor.line(&text)))
            }
            Update::Phase(phase) => self.details.phase = Some(phase),
            Update::Metric(name, value) => self.metrics.set(name, value),
            Update::Evidence(name, Value::String(text)) => {
                self.details.add_evidence(&name, redactor.line(&text))
            }
            Update::Evidence(name, value) => self.details.add_evidence(&name, value),
            Update::ClientRequestId(id) => self.details.client_request_id = Some(id),
            Update::ProviderRequestId(id) => {
                self.details.provider_request_id = Some(redactor.line(&id))
            }
            Update::LocalFault => self.details.local_fault = true,
            Update::Output => self.last_progress = Some(Instant::now()),
            Update::Remote(remote) => self.remote = Some(remote),
            Update::Answer(answer) => self.answer = Some(answer),
            Update::Finding(finding) => self.finding = Some(finding),
        }
    }
}

pub fn note_names(details: &mut Details, outcome: &Outcome) {
    details.killed = outcome.killed.list();
    details.left_running = outcome.kept_names.list();
}
