//! The sentry, in `sentry.sh`, runs the command in the container, kills what it leaves, and reports in a trailer.

use bollard::models::ExecConfig;
use model::expect::Stream;
use model::finding::Failure;
use model::phase::Phase;
use model::reason::Reason;
use model::text::human;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::Instant;
use warden::container::sweep::{MARK_VARIABLE, SWEEP_FUNCTIONS, new_mark};

use super::aftermath::Aftermath;
use super::container::Container;
use super::engine;
use super::lifeline::{self, Lifeline};
use super::output::{OutputEnd, OutputReader};
use super::spec::{Spec, TimeLimits};
use super::trailer::{Cause, Trailer};
use crate::reporter::{RemoteProcess, Reporter, Update};

/// The script is not an argument, where a `pgrep -f` in the command would match its words.
const RUN_SENTRY: &str = "eval \"$PROBE_RUNNER_SENTRY\"";
const SENTRY: &str = include_str!("sentry.sh");

/// Runs the command to its own end and returns its exit code.
pub async fn run_under_sentry(
    spec: &Spec,
    stdin: &[u8],
    time_limits: TimeLimits,
    reporter: &Reporter,
    pass_on: impl FnMut(Stream, &[u8]),
) -> Result<i32, Failure> {
    let early_stop = lifeline::early_stop(time_limits, Instant::now());
    reporter.phase(Phase::LookingForDocker);
    let docker = engine::connect(&spec.engine, reporter).await?;
    let run = WatchedRun {
        container: Container::new(docker, spec),
        mark: new_mark(),
        spec,
        time_limits,
        reporter,
    };

    reporter.phase(Phase::StartingInContainer);
    let mut exec = run.container.start(run.exec_config()).await?;
    let mut term = signal(SignalKind::terminate())
        .map_err(|error| Failure::new(Reason::ProbeError, error.to_string()))?;
    reporter.send(Update::Remote(RemoteProcess::default()));

    reporter.phase(Phase::RunningInContainer);
    let mut output = OutputReader::new(&run.mark, pass_on);
    let mut lifeline = Lifeline::new(exec.input);
    tokio::select! {
        () = output.read(&mut exec.frames) => {}
        () = lifeline.hold(stdin, early_stop, &mut term) => {}
    }

    let stop_reason = lifeline.stop_reason();
    match output.finish() {
        OutputEnd::Trailer(trailer) => run.conclude(trailer, stop_reason),
        OutputEnd::NoTrailer { opening } => {
            Err(run.investigate(&exec.id, &opening, stop_reason).await)
        }
    }
}

struct WatchedRun<'a> {
    container: Container<'a>,
    /// Every process that the command starts carries this.
    mark: String,
    spec: &'a Spec,
    time_limits: TimeLimits,
    reporter: &'a Reporter,
}

impl WatchedRun<'_> {
    fn exec_config(&self) -> ExecConfig {
        let seconds = self.time_limits.timeout.as_secs_f64().ceil();
        let mut arguments = vec![self.mark.clone(), seconds.to_string()];
        arguments.extend_from_slice(&self.spec.command);

        let mut env = Vec::new();
        for (name, value) in &self.spec.env {
            env.push(format!("{name}={value}"));
        }
        env.push(format!("{MARK_VARIABLE}={}", self.mark));
        env.push(format!("PROBE_RUNNER_SENTRY={SWEEP_FUNCTIONS}{SENTRY}"));

        ExecConfig {
            attach_stdin: Some(true),
            env: Some(env),
            working_dir: self.spec.cwd.clone(),
            ..self.container.script(RUN_SENTRY, arguments)
        }
    }

    /// Takes the sentry's word for what happened.
    fn conclude(&self, trailer: Trailer, stop_reason: Option<Reason>) -> Result<i32, Failure> {
        let container = &self.spec.container;
        let exit_code = match trailer.cause {
            Cause::Exited => Ok(trailer.exit_code),
            Cause::Deadline => Err(self.still_running(Reason::Deadline)),
            Cause::Cancelled => Err(self.cancelled(stop_reason)),
            Cause::Missing => Err(Failure::config(format!(
                "{} is not a program in the container {container}",
                self.spec.command[0]
            ))),
            Cause::Unfit => Err(Failure::config(format!(
                "the container {container} has no `sleep` or no /proc, which the sentry needs"
            ))),
        };
        self.reporter.send(Update::Remote(RemoteProcess {
            exit_code: exit_code.as_ref().ok().copied(),
            leaked: trailer.leaked,
            cleanup_confirmed: trailer.is_clean,
        }));
        exit_code
    }

    /// Asks the engine what happened, since the sentry did not say.
    async fn investigate(
        &self,
        exec_id: &str,
        opening: &[u8],
        stop_reason: Option<Reason>,
    ) -> Failure {
        let aftermath = Aftermath::of(&self.container, exec_id, &self.mark, opening).await;
        self.reporter.send(Update::Remote(RemoteProcess {
            cleanup_confirmed: aftermath.cleanup_confirmed,
            ..RemoteProcess::default()
        }));
        match stop_reason {
            Some(reason) => self.still_running(reason),
            None => aftermath.failure,
        }
    }

    fn cancelled(&self, stop_reason: Option<Reason>) -> Failure {
        let Some(reason) = stop_reason else {
            let summary = "the sentry in the container lost its lifeline";
            return Failure::new(Reason::ProbeError, summary);
        };
        self.still_running(reason)
    }

    fn still_running(&self, reason: Reason) -> Failure {
        let timeout = human::duration(self.time_limits.timeout);
        let summary = format!("still running in the container after {timeout}");
        Failure::new(reason, summary)
    }
}
