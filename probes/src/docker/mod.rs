//! The `docker-exec` probe. Docker cannot kill an exec, so the command runs under a guard inside the container.

pub mod engine;
mod trailer;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use bollard::Docker;
use bollard::container::LogOutput;
use bollard::errors::Error;
use bollard::exec::{StartExecOptions, StartExecResults};
use bollard::models::ExecConfig;
use futures_util::StreamExt;
use model::finding::{Failure, Finding, Hint};
use model::phase::Phase;
use model::reason::Reason;
use model::text::{errors, human};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, sleep_until};
use warden::container::sweep::{MARK_VARIABLE, SWEEP, SWEEP_FUNCTIONS, Swept, new_mark};
use warden::files;

use self::trailer::{Cause, Splitter, Trailer};
use crate::reporter::{RemoteProcess, Reporter, Update};

/// The script is not an argument, where a `pgrep -f` in the command would match its words.
const RUN_GUARD: &str = "eval \"$PROBE_RUNNER_GUARD\"";
const GUARD: &str = include_str!("guard.sh");
/// The guard reads it a byte at a time.
const LARGEST_STDIN: u64 = files::MIB;
/// How long the guard gets to report after it is told to stop, and then how long a second exec needs.
const CLEANUP: [Duration; 2] = [Duration::from_millis(400), Duration::from_millis(300)];
const STOPPING: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub engine: engine::Choice,
    pub container: String,
    pub command: Vec<String>,
    pub stdin_file: Option<PathBuf>,
    pub user: Option<String>,
    pub cwd: Option<String>,
    pub env: Vec<(String, String)>,
}

/// The time that the warden allows.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub timeout: Duration,
    pub kill_after: Duration,
}

pub async fn run(
    spec: &Spec,
    allowance: Allowance,
    reporter: &Reporter,
) -> Result<Finding, Failure> {
    let read = |path: &PathBuf| {
        files::read_bytes(path, LARGEST_STDIN).map_err(|error| {
            Failure::config(format!(
                "cannot read stdin_file {}: {error}",
                path.display()
            ))
        })
    };
    let stdin = spec
        .stdin_file
        .as_ref()
        .map(read)
        .transpose()?
        .unwrap_or_default();
    let pass_on = |stream: usize, bytes: &[u8]| {
        let mut out: Box<dyn Write> = if stream == 0 {
            Box::new(std::io::stdout())
        } else {
            Box::new(std::io::stderr())
        };
        let _ = out.write_all(bytes).and_then(|()| out.flush());
    };
    // The supervisor judges the exit code, as it does a command's.
    guarded(spec, &stdin, allowance, reporter, pass_on)
        .await
        .map(|code| Finding::new(Reason::Ok, format!("exit code {code}")))
}

/// Runs the command to its own end and returns its exit code. `output` gets stdout as 0 and stderr as 1.
pub(crate) async fn guarded(
    spec: &Spec,
    stdin: &[u8],
    allowance: Allowance,
    reporter: &Reporter,
    mut output: impl FnMut(usize, &[u8]),
) -> Result<i32, Failure> {
    // The warden's TERM is the usual cue to clean up. If KILL follows too soon for that, start early.
    let early = (CLEANUP[0] + CLEANUP[1])
        .saturating_sub(allowance.kill_after)
        .min(allowance.timeout / 2);
    let stop_at = Instant::now() + allowance.timeout - early;
    reporter.phase(Phase::LookingForDocker);
    let docker = engine::connect(&spec.engine, reporter).await?;
    let mark = new_mark();
    let seconds = allowance.timeout.as_secs_f64().ceil().to_string();
    let config = ExecConfig {
        attach_stdin: Some(true),
        env: Some(
            spec.env
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .chain([
                    format!("{MARK_VARIABLE}={mark}"),
                    format!("PROBE_RUNNER_GUARD={SWEEP_FUNCTIONS}{GUARD}"),
                ])
                .collect(),
        ),
        working_dir: spec.cwd.clone(),
        ..script(
            RUN_GUARD,
            [mark.clone(), seconds]
                .into_iter()
                .chain(spec.command.clone()),
            spec,
        )
    };
    reporter.phase(Phase::StartingInContainer);
    let (
        exec,
        StartExecResults::Attached {
            output: mut frames,
            mut input,
        },
    ) = start(&docker, spec, config).await?
    else {
        return Err(Failure::new(
            Reason::DockerUnavailable,
            "the engine did not attach to the command",
        ));
    };
    let mut terminated = signal(SignalKind::terminate())
        .map_err(|error| Failure::new(Reason::ProbeError, error.to_string()))?;
    reporter.send(&Update::Remote(RemoteProcess::default()));
    reporter.phase(Phase::RunningInContainer);

    let (mut splitters, mut opening) = ([(); 2].map(|()| Splitter::new(&mark)), Vec::new());
    let read = async {
        while let Some(Ok(frame)) = frames.next().await {
            let stream = usize::from(matches!(frame, LogOutput::StdErr { .. }));
            opening.extend(
                frame
                    .as_ref()
                    .iter()
                    .take(1024usize.saturating_sub(opening.len())),
            );
            output(stream, &splitters[stream].feed(frame.as_ref()));
            if splitters
                .iter()
                .all(|splitter| splitter.trailer().is_some())
            {
                break;
            }
        }
    };
    let mut stopped = None;
    let steer = async {
        let (line, own_deadline, mut fed) = (escape(stdin), sleep_until(stop_at), false);
        let feed = async {
            fed = input.write_all(&line).await.is_ok();
            std::future::pending().await
        };
        stopped = Some(tokio::select! {
            () = feed => Reason::Interrupted,
            () = own_deadline, if !early.is_zero() => Reason::Deadline,
            _ = terminated.recv() => Reason::Interrupted,
        });
        // A line as well as the end of input, which some proxies lose. Nothing may complete a half-sent first line.
        let cancel = async {
            if fed {
                let _ = input.write_all(b"\n").await;
            }
            let _ = input.shutdown().await;
        };
        tokio::join!(tokio::time::timeout(CLEANUP[0], cancel), sleep(CLEANUP[0])).1
    };
    tokio::select! {
        () = read => {}
        () = steer => {}
    }
    let trailer = splitters.iter().find_map(Splitter::trailer);
    splitters
        .into_iter()
        .enumerate()
        .for_each(|(stream, splitter)| output(stream, &splitter.finish()));

    let overran = |reason| {
        Failure::new(
            reason,
            format!(
                "still running in the container after {}",
                human::duration(allowance.timeout)
            ),
        )
    };
    let Some(Trailer {
        cause,
        exit_code,
        leaked,
        clean,
    }) = trailer
    else {
        let (finding, clean) = without_trailer(&docker, spec, &exec, &mark, &opening).await;
        reporter.send(&Update::Remote(RemoteProcess {
            cleanup_confirmed: clean,
            ..RemoteProcess::default()
        }));
        return Err(stopped.map_or(finding, overran));
    };
    let exit_code = (cause == Cause::Exited).then_some(exit_code);
    reporter.send(&Update::Remote(RemoteProcess {
        exit_code,
        leaked,
        cleanup_confirmed: clean,
    }));
    exit_code.ok_or_else(|| match cause {
        Cause::Missing => Failure::config(format!(
            "{} is not a program in the container {}",
            spec.command[0], spec.container
        )),
        Cause::Unfit => Failure::config(format!(
            "the container {} has no `sleep` or no /proc, which the guard needs",
            spec.container
        )),
        Cause::Deadline => overran(Reason::Deadline),
        Cause::Exited | Cause::Cancelled => stopped.map_or(
            Failure::new(
                Reason::ProbeError,
                "the guard in the container lost its lifeline",
            ),
            overran,
        ),
    })
}

/// The guard never started, was killed, or went with its container. Also says whether nothing is left.
async fn without_trailer(
    docker: &Docker,
    spec: &Spec,
    exec: &str,
    mark: &str,
    opening: &[u8],
) -> (Failure, bool) {
    let swept = sweep(docker, spec, mark).await;
    let code = docker
        .inspect_exec(exec)
        .await
        .ok()
        .and_then(|exec| exec.exit_code);
    let is_running = async || {
        docker
            .inspect_container(&spec.container, None)
            .await
            .map(|found| found.state?.running)
    };
    // The engine closes the streams of a stopping container a moment before it calls it stopped.
    let give_up = Instant::now() + STOPPING;
    let mut running = is_running().await;
    while !swept
        && !matches!(code, Some(126..=128))
        && matches!(running, Ok(Some(true)))
        && Instant::now() < give_up
    {
        sleep(Duration::from_millis(20)).await;
        running = is_running().await;
    }
    match (running, code) {
        (
            Ok(Some(false))
            | Err(Error::DockerResponseServerError {
                status_code: 404, ..
            }),
            _,
        ) => (
            Failure::new(
                Reason::ContainerDown,
                format!("the container {} stopped during the run", spec.container),
            ),
            true,
        ),
        (Err(error), _) => (refusal(&error, spec), false),
        // The engine sends its complaint as the command's output.
        (_, Some(126..=128)) => {
            let finding = Failure::config(format!(
                "cannot start in the container: {}",
                String::from_utf8_lossy(opening)
            ));
            (
                finding.advise("The container needs `sh` and `sleep`, and the user and working directory must exist."),
                true,
            )
        }
        _ => (
            Failure::new(
                Reason::ProbeError,
                "the guard in the container was killed before it could report",
            ),
            swept,
        ),
    }
}

async fn sweep(docker: &Docker, spec: &Spec, mark: &str) -> bool {
    let Ok((exec, StartExecResults::Attached { output, .. })) =
        start(docker, spec, script(SWEEP, [mark.to_owned()], spec)).await
    else {
        return false;
    };
    output
        .take_while(|frame| std::future::ready(frame.is_ok()))
        .count()
        .await;
    // Some engines close the stream just before they store the exit code.
    for _ in 0..10 {
        if let Some(code) = docker
            .inspect_exec(&exec)
            .await
            .ok()
            .and_then(|exec| exec.exit_code)
        {
            return Swept::from_exit_code(code).is_some();
        }
        sleep(Duration::from_millis(10)).await;
    }
    false
}

fn script(text: &str, arguments: impl IntoIterator<Item = String>, spec: &Spec) -> ExecConfig {
    ExecConfig {
        cmd: Some(
            ["sh", "-c", text, "probe-runner"]
                .map(str::to_owned)
                .into_iter()
                .chain(arguments)
                .collect(),
        ),
        user: spec.user.clone(),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        ..ExecConfig::default()
    }
}

async fn start(
    docker: &Docker,
    spec: &Spec,
    config: ExecConfig,
) -> Result<(String, StartExecResults), Failure> {
    let exec = docker
        .create_exec(&spec.container, config)
        .await
        .map_err(|error| refusal(&error, spec))?
        .id;
    let started = docker
        .start_exec(&exec, Some(StartExecOptions::default()))
        .await
        .map_err(|error| refusal(&error, spec))?;
    Ok((exec, started))
}

fn refusal(error: &Error, spec: &Spec) -> Failure {
    let down = |state: &str| {
        Failure::new(
            Reason::ContainerDown,
            format!("the container {} {state}", spec.container),
        )
    };
    match error {
        Error::DockerResponseServerError {
            status_code: 404, ..
        } => down("does not exist").with_hint(Some(Hint::NoSuchContainer)),
        Error::DockerResponseServerError { message, .. } if message.contains("paused") => {
            down("is paused")
        }
        Error::DockerResponseServerError { message, .. } if message.contains("restarting") => {
            down("is restarting")
        }
        Error::DockerResponseServerError {
            status_code,
            message,
        } if *status_code == 409 || message.contains("running") => down("is not running"),
        Error::DockerResponseServerError {
            status_code: 400,
            message,
        } => Failure::config(format!("Docker refused the command: {message}")),
        _ => Failure::new(
            Reason::DockerUnavailable,
            format!("Docker failed: {}", errors::with_causes(error)),
        ),
    }
}

/// One line that the shell's `printf %b` turns back into `bytes`.
fn escape(bytes: &[u8]) -> Vec<u8> {
    let mut line = Vec::with_capacity(bytes.len() + 1);
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'\\' => line.push(byte),
            _ => line.extend(format!("\\0{byte:03o}").bytes()),
        }
    }
    line.push(b'\n');
    line
}
