//! With no trailer, the sentry never started, was killed, or went with its container. This finds out which, and sweeps
//! up after it.

use std::ops::RangeInclusive;
use std::time::Duration;

use futures_util::StreamExt;
use model::finding::Failure;
use model::reason::Reason;
use tokio::time::{Instant, sleep};
use warden::container::sweep::{SWEEP, Swept};

use super::container::{Container, ContainerState};

/// An exec that could not be started ends with one of these.
const COULD_NOT_START: RangeInclusive<i64> = 126..=128;
const TIME_TO_STOP: Duration = Duration::from_secs(2);
const STATE_POLL: Duration = Duration::from_millis(20);
const EXIT_CODE_POLL: Duration = Duration::from_millis(10);
const EXIT_CODE_POLLS: usize = 10;
const CANNOT_START_ADVICE: &str =
    "The container needs `sh` and `sleep`, and the user and working directory must exist.";

pub struct Aftermath {
    pub failure: Failure,
    /// Nothing that the command started is left.
    pub cleanup_confirmed: bool,
}

impl Aftermath {
    pub async fn of(container: &Container<'_>, exec_id: &str, mark: &str, opening: &[u8]) -> Self {
        let is_swept = sweep(container, mark).await.is_some();
        let exit_code = container.exit_code(exec_id).await;
        let never_started = exit_code.is_some_and(|code| COULD_NOT_START.contains(&code));
        let state = if is_swept || never_started {
            container.state().await
        } else {
            settled_state(container).await
        };
        match state {
            Err(failure) => Self {
                failure,
                cleanup_confirmed: false,
            },
            Ok(ContainerState::Stopped) => Self {
                failure: container.down("stopped during the run"),
                cleanup_confirmed: true,
            },
            Ok(_) if never_started => Self {
                failure: cannot_start(opening),
                cleanup_confirmed: true,
            },
            Ok(_) => Self {
                failure: killed_sentry(),
                cleanup_confirmed: is_swept,
            },
        }
    }
}

/// Kills what carries the mark, in a second exec. There is no result if the sweep could not be seen through.
async fn sweep(container: &Container<'_>, mark: &str) -> Option<Swept> {
    let script = container.script(SWEEP, vec![mark.to_owned()]);
    let mut exec = container.start(script).await.ok()?;
    while let Some(Ok(_)) = exec.frames.next().await {}
    // Some engines close the stream just before they store the exit code.
    for _ in 0..EXIT_CODE_POLLS {
        if let Some(code) = container.exit_code(&exec.id).await {
            return Swept::from_exit_code(code);
        }
        sleep(EXIT_CODE_POLL).await;
    }
    None
}

/// The engine closes the streams of a stopping container a moment before it calls it stopped.
async fn settled_state(container: &Container<'_>) -> Result<ContainerState, Failure> {
    let give_up_at = Instant::now() + TIME_TO_STOP;
    loop {
        let state = container.state().await?;
        if state != ContainerState::Running || Instant::now() >= give_up_at {
            return Ok(state);
        }
        sleep(STATE_POLL).await;
    }
}

/// The engine sends its complaint as the command's output.
fn cannot_start(opening: &[u8]) -> Failure {
    let complaint = String::from_utf8_lossy(opening);
    let summary = format!("cannot start in the container: {complaint}");
    Failure::config(summary).advise(CANNOT_START_ADVICE)
}

fn killed_sentry() -> Failure {
    let summary = "the sentry in the container was killed before it could report";
    Failure::new(Reason::ProbeError, summary)
}
