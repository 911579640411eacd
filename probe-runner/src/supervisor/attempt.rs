//! One supervised attempt: start the work, follow its streams and events, and say what was seen.

use std::cell::RefCell;
use std::io;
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
use nix::errno::Errno;
use probes::reporter::{RemoteProcess, Update};
use probes::work::{Program, Work};
use serde_json::Value;
use store::Store;
use warden::sys::{self, Launch};
use warden::{Ending, Exit, Fault, JsonLines, Listener, Outcome, ProbeTask};

use super::Supervisor;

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

    pub timeout: Duration,
    pub kill_after: Duration,
}

struct ProbeListener<'a> {
    store: &'a Store,
    redactor: &'a Redactor,
    evidence: &'a RefCell<Evidence>,
    checker: Checker,
    out: Excerpt<'a>,
    err: Excerpt<'a>,
    /// Only a built-in probe sends updates.
    updates: Option<JsonLines>,
}

impl Listener for ProbeListener<'_> {
    fn handed_over(&mut self) {
        self.store.warm_up();
    }

    fn output(&mut self, stream: expect::Stream, bytes: &[u8]) {
        match stream {
            expect::Stream::Stdout => self.out.push(bytes),
            expect::Stream::Stderr => self.err.push(bytes),
        }
        self.checker.feed(stream, bytes);
    }

    fn reply(&mut self, bytes: &[u8]) {
        let Some(updates) = &mut self.updates else {
            return;
        };
        updates.push(bytes);
        while let Some(update) = updates.pop() {
            self.evidence.borrow_mut().note(update, self.redactor);
        }
    }
}

impl Supervisor {
    /// A task outside any probe's run, such as a notification.
    pub async fn errand(&self, work: &Work, timeout: Duration) -> Observation {
        let trial = Trial {
            work,

            timeout,
            kill_after: Duration::from_millis(200),
        };
        self.attempt(&trial, &RefCell::default(), futures_util::stream::pending())
            .await
    }

    pub async fn ask(&self, work: &Work, timeout: Duration) -> Result<Value, Finding> {
        let trial = Trial {
            work,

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
        match self.follow(trial, evidence, graces).await {
            Ok(observation) => observation,
            Err(error) => {
                Finding::new(Reason::ProbeError, Fault::ProbeNotSetUp(error).to_string()).into()
            }
        }
    }

    async fn follow(
        &self,
        trial: &Trial<'_>,
        evidence: &RefCell<Evidence>,
        graces: impl Stream<Item = Duration>,
    ) -> io::Result<Observation> {
        let task = prepare(trial, &self.store, &self.redactor.borrow())?;
        let place = task
            .launch
            .cwd
            .as_ref()
            .map(|cwd| format!(" in {}", cwd.display()))
            .unwrap_or_default();
        let program = format!("{}{place}", task.launch.program.display());
        let redactor = self.redactor.borrow().clone();
        let is_built_in = matches!(trial.work.program, Program::BuiltIn(_));
        let mut listener = ProbeListener {
            store: &self.store,
            redactor: &redactor,
            evidence,
            checker: Checker::new(trial.work.expect.clone()),
            out: Excerpt::new(&redactor),
            err: Excerpt::new(&redactor),
            updates: is_built_in.then(JsonLines::default),
        };
        let outcome = self.wardens.run_probe(task, graces, &mut listener).await;
        let ProbeListener {
            checker, out, err, ..
        } = listener;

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
        let cut_short = cut_short(&outcome, &program, trial.timeout, phase);
        let finding = match (finding, outcome.exit) {
            // A built-in that concluded before its deadline struck has the more exact story.
            (Some(finding), _) if finding.reason != Reason::Interrupted => {
                match remote.and_then(|remote| remote.exit_code) {
                    Some(code)
                        if finding.reason == Reason::Ok
                            && !trial.work.expect.accepts_exit(code) =>
                    {
                        judge_exit(Exit::Exited(code), &trial.work.expect)
                    }
                    _ => finding,
                }
            }
            _ if let Some(finding) = cut_short => finding,
            (_, Some(end)) if !is_built_in => judge_exit(end, &trial.work.expect),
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
        let finding = judge_output(finding, checker);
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

fn prepare(trial: &Trial, store: &Store, redactor: &Redactor) -> io::Result<ProbeTask> {
    let Trial {
        timeout,
        kill_after,
        ..
    } = *trial;
    Ok(match &trial.work.program {
        Program::Command { launch, stdin } => ProbeTask {
            launch: launch.clone(),
            stdin: stdin.clone(),
            timeout,
            kill_after,
        },
        Program::BuiltIn(task) => {
            let needs = task.needs();
            let input = task.assign(probes::task::Briefing {
                timeout,
                kill_after,
                sleep_log: if needs.sleep_log {
                    store.sleep_log()
                } else {
                    Default::default()
                },
                redactor: if needs.redactor {
                    redactor.clone()
                } else {
                    Default::default()
                },
            })?;
            ProbeTask {
                launch: Launch::of_helper(probes::built_in::ROLE)?,
                stdin: Some(input),
                timeout,
                kill_after,
            }
        }
    })
}

pub fn process_of(outcome: &Outcome) -> Option<Process> {
    let (exit_code, signal) = match outcome.exit {
        Some(Exit::Exited(code)) => (Some(code), outcome.last_signal),
        Some(Exit::Signalled(signal)) => (None, Some(signal)),
        None => (None, Some(outcome.last_signal?)),
    };
    Some(Process {
        exit_code,
        signal: signal.map(sys::signal_name),
        leaked: outcome.leftovers.killed,
        cleanup: outcome.cleanup,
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
    if let Ending::NotStarted(errno) = outcome.ending {
        let error = io::Error::from(errno);
        let is_ours = matches!(
            errno,
            Errno::EAGAIN | Errno::ENOMEM | Errno::EMFILE | Errno::ENFILE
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
    match &outcome.ending {
        Ending::Fault(fault) => Some(Finding::new(Reason::ProbeError, fault.to_string())),
        Ending::DeadlineWhileUnread => Some(Finding::new(
            Reason::Interrupted,
            "probe-runner was stopped or held up, so the probe spent its time waiting to write its output",
        )),
        Ending::Deadline => Some(Finding::new(
            Reason::Deadline,
            format!("still {doing} after {}", human::duration(timeout)),
        )),
        Ending::Stopped => Some(Finding::new(
            Reason::Interrupted,
            format!("interrupted while {doing}"),
        )),
        Ending::ByItself | Ending::NotStarted(_) => None,
    }
}

pub fn judge_exit(end: Exit, expect: &Expect) -> Finding {
    match end {
        Exit::Exited(code) if expect.accepts_exit(code) => {
            Finding::new(Reason::Ok, format!("exit code {code}"))
        }
        Exit::Exited(code) if expect.exit_code.0.is_empty() => {
            Finding::new(Reason::ExitCode, format!("exit code {code}"))
        }
        Exit::Exited(code) => Finding::new(
            Reason::ExitCode,
            format!("exit code {code}, expected {:?}", expect.exit_code.0),
        ),
        Exit::Signalled(signal) => Finding::new(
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
    details.killed = outcome.leftovers.killed_names.list();
    details.left_running = outcome.leftovers.left_running_names.list();
}
