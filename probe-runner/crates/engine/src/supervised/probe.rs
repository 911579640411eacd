//! A probe's attempt runs in a session of its own, with its output captured and nothing left behind.

use std::future::pending;
use std::io;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};
use model::excerpt::Excerpt;
use model::expect::{Checker, Expect, Stream};
use model::finding::Finding;
use model::observation::Observation;
use model::reason::Reason;
use model::record::{Cleanup, Output};
use model::redact::{Redactor, find};
use model::sleep_log::SleepLog;
use probes::built_in;
use probes::task::{AnyTask, Briefing};
use probes::work::{Program, Work};
use serde::de::DeserializeOwned;
use serde_json::Value;
use store::Recorder;
use warden::sys::Launch;
use warden::{Exit, Fault, JsonLines, Listener, Outcome, ProbeTask, Wardens};

use super::judge::{Terms, judge_exit, judge_output, note_processes};

use crate::attempts::{Executor, Gathered, Order, Progress, Surroundings, redacted};

/// A task of our own has nothing to clean up, so KILL follows TERM soon.
const OWN_TASK_KILL_AFTER: Duration = Duration::from_millis(200);

pub struct ProbeExecutor<'a> {
    pub wardens: &'a Wardens,
    pub surroundings: Surroundings<'a>,
}

struct Followed {
    seen: Observation,
    answer: Option<Value>,
}

impl Executor for ProbeExecutor<'_> {
    type Work = Work;

    async fn execute(
        &self,
        order: &Order<'_, Work>,
        cancel: impl Future<Output = ()>,
    ) -> Observation {
        self.follow(order, cancel).await.seen
    }
}

impl ProbeExecutor<'_> {
    /// Runs a task that is no run of a probe, such as a notification.
    pub async fn run_unrecorded(&self, work: &Work, timeout: Duration) -> Observation {
        self.follow_unrecorded(work, timeout).await.seen
    }

    /// Runs a task that answers a question. The error is what it found in place of an answer.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        question: &Work,
        timeout: Duration,
    ) -> Result<T, Unanswered> {
        let followed = self.follow_unrecorded(question, timeout).await;
        let answer = followed
            .answer
            .ok_or(Unanswered(followed.seen.finding.summary))?;
        serde_json::from_value(answer)
            .map_err(|error| Unanswered(format!("cannot read the answer: {error}")))
    }

    async fn follow_unrecorded(&self, work: &Work, timeout: Duration) -> Followed {
        let order = Order {
            work,
            timeout,
            kill_after: OWN_TASK_KILL_AFTER,
            progress: &Progress::default(),
        };
        let mut followed = self.follow(&order, pending()).await;
        followed.seen.finding = redacted(followed.seen.finding, self.surroundings.redactor);
        followed
    }

    async fn follow(&self, order: &Order<'_, Work>, cancel: impl Future<Output = ()>) -> Followed {
        let task = match self.task_for(order).await {
            Ok(task) => task,
            Err(error) => {
                let finding =
                    Finding::new(Reason::ProbeError, Fault::ProbeNotSetUp(error).to_string());
                return Followed {
                    seen: finding.into(),
                    answer: None,
                };
            }
        };
        let program = describe_program(&task.launch);
        let mut listener = ProbeListener::new(order, self.surroundings);
        // The first interrupt leaves the usual grace, and a second one means now.
        let interrupts = self.surroundings.interrupts.each().enumerate();
        let after_interrupts = interrupts.map(|(earlier, _)| {
            if earlier == 0 {
                order.kill_after
            } else {
                Duration::ZERO
            }
        });
        let after_cancel = cancel.into_stream().map(|()| Duration::ZERO);
        let outcome = self
            .wardens
            .run_probe(
                task,
                stream::select(after_interrupts, after_cancel),
                &mut listener,
            )
            .await;
        let terms = Terms {
            program: &program,
            timeout: order.timeout,
            expect: &order.work.expect,
        };
        listener.conclude(&outcome, &terms)
    }

    async fn task_for(&self, order: &Order<'_, Work>) -> io::Result<ProbeTask> {
        let (launch, stdin) = match &order.work.program {
            Program::Command { launch, stdin } => (launch.clone(), stdin.clone()),
            Program::BuiltIn(task) => {
                let briefing = self.briefing(task.as_ref(), order).await;
                (
                    Launch::of_helper(built_in::ROLE)?,
                    Some(task.assign(briefing)?),
                )
            }
        };
        Ok(ProbeTask {
            launch,
            stdin,
            timeout: order.timeout,
            kill_after: order.kill_after,
        })
    }

    async fn briefing(&self, task: &dyn AnyTask, order: &Order<'_, Work>) -> Briefing {
        let mut briefing = Briefing {
            timeout: order.timeout,
            kill_after: order.kill_after,
            sleep_log: SleepLog::default(),
            redactor: Redactor::default(),
        };
        if task.needs().sleep_log {
            briefing.sleep_log = self.surroundings.dispatcher.recorder.sleep_log().await;
        }
        if task.needs().redactor {
            briefing.redactor = self.surroundings.redactor.clone();
        }
        briefing
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswered(String);

fn describe_program(launch: &Launch) -> String {
    match &launch.cwd {
        Some(folder) => format!("{} in {}", launch.program.display(), folder.display()),
        None => launch.program.display().to_string(),
    }
}

struct ProbeListener<'a> {
    recorder: &'a Recorder,
    redactor: &'a Redactor,
    progress: &'a Progress<'a>,
    checker: Checker,
    stdout: Excerpt<'a>,
    stderr: Excerpt<'a>,
    /// Only a built-in task is believed when it writes to its socket.
    is_built_in: bool,
    replies: JsonLines,
    gathered: Gathered,
}

impl Listener for ProbeListener<'_> {
    fn handed_over(&mut self) {
        self.recorder.warm_up();
    }

    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.push(bytes),
            Stream::Stderr => self.stderr.push(bytes),
        }
        self.checker.feed(stream, bytes);
    }

    fn reply(&mut self, bytes: &[u8]) {
        if !self.is_built_in {
            return;
        }
        self.replies.push(bytes);
        while let Some(update) = self.replies.pop() {
            self.gathered.add(update, self.redactor, self.progress);
        }
    }
}

impl<'a> ProbeListener<'a> {
    fn new(order: &Order<'a, Work>, surroundings: Surroundings<'a>) -> Self {
        Self {
            recorder: surroundings.dispatcher.recorder,
            redactor: surroundings.redactor,
            progress: order.progress,
            checker: Checker::new(order.work.expect.clone()),
            stdout: Excerpt::new(surroundings.redactor),
            stderr: Excerpt::new(surroundings.redactor),
            is_built_in: matches!(order.work.program, Program::BuiltIn(_)),
            replies: JsonLines::default(),
            gathered: Gathered::default(),
        }
    }

    fn conclude(self, outcome: &Outcome, terms: &Terms) -> Followed {
        let finding = if self.is_built_in {
            judge_built_in(&self.gathered, outcome, terms)
        } else {
            terms.judge(outcome, None).unwrap_or_else(|| broke(None))
        };
        let mut seen = Observation::from(judge_output(finding, self.checker));
        seen.metrics = self.gathered.metrics;
        seen.details = self.gathered.details;
        if seen.reason().succeeded() {
            seen.details.phase = None;
        }
        seen.output = Output {
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            truncated: self.stdout.is_truncated() || self.stderr.is_truncated(),
        };
        if !self.is_built_in && !seen.reason().succeeded() {
            mask_unknown_credentials(&mut seen.output);
        }
        note_processes(&mut seen, outcome);
        if let (Some(process), Some(remote)) = (&mut seen.process, self.gathered.remote) {
            process.exit_code = remote.exit_code;
            process.leaked += remote.leaked;
            process.cleanup = process
                .cleanup
                .max(Cleanup::confirmed_if(remote.cleanup_confirmed));
        }
        Followed {
            seen,
            answer: self.gathered.answer,
        }
    }
}

/// A user's command may print secrets that we never loaded, and a failure's output goes to every channel.
fn mask_unknown_credentials(output: &mut Output) {
    for text in [&mut output.stdout, &mut output.stderr] {
        let mut redactor = Redactor::default();
        redactor.extend(find::in_output(text));
        *text = redactor.text(text);
    }
}

fn judge_built_in(gathered: &Gathered, outcome: &Outcome, terms: &Terms) -> Finding {
    // A task that concluded before its deadline struck has the more exact story.
    let own = gathered
        .finding
        .as_ref()
        .filter(|finding| finding.reason != Reason::Interrupted);
    let Some(finding) = own else {
        let cut_short = terms.cut_short(outcome, gathered.details.phase.as_ref());
        return cut_short.unwrap_or_else(|| broke(outcome.exit));
    };
    // The exit code of a command in a container is judged as that of any other command.
    let remote_code = gathered.remote.and_then(|remote| remote.exit_code);
    if let Some(code) = remote_code
        && finding.reason == Reason::Ok
        && !terms.expect.accepts_exit(code)
    {
        return judge_exit(Exit::Exited(code), terms.expect);
    }
    finding.clone()
}

fn broke(exit: Option<Exit>) -> Finding {
    let how = match exit {
        Some(exit) => judge_exit(exit, &Expect::default()).summary,
        None => "it vanished".to_owned(),
    };
    Finding::new(
        Reason::ProbeError,
        format!("the probe itself broke before it had a result: {how}"),
    )
}
