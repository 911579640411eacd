//! These are the questions and orders that we put to the engine about one container.

use std::pin::Pin;

use bollard::Docker;
use bollard::container::LogOutput;
use bollard::errors::Error;
use bollard::exec::{StartExecOptions, StartExecResults};
use bollard::models::ExecConfig;
use futures_util::stream::BoxStream;
use model::finding::{Failure, Hint};
use model::reason::Reason;
use model::text::errors;
use tokio::io::AsyncWrite;

use super::spec::Spec;

const BAD_REQUEST: u16 = 400;
const NOT_FOUND: u16 = 404;
const CONFLICT: u16 = 409;

pub type Frames = BoxStream<'static, Result<LogOutput, Error>>;
pub type Input = Pin<Box<dyn AsyncWrite + Send>>;

/// An exec is a process that was started in the container.
pub struct Exec {
    pub id: String,
    pub frames: Frames,
    pub input: Input,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ContainerState {
    Running,
    /// The container has stopped, or has been removed.
    Stopped,
    /// The engine's answer leaves the state out.
    Unreported,
}

pub struct Container<'a> {
    docker: Docker,
    spec: &'a Spec,
}

impl<'a> Container<'a> {
    pub fn new(docker: Docker, spec: &'a Spec) -> Self {
        Self { docker, spec }
    }

    /// Describes an exec of a shell script as the probe's user.
    pub fn script(&self, text: &str, arguments: Vec<String>) -> ExecConfig {
        let mut command = Vec::from(["sh", "-c", text, "probe-runner"].map(str::to_owned));
        command.extend(arguments);
        ExecConfig {
            cmd: Some(command),
            user: self.spec.user.clone(),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..ExecConfig::default()
        }
    }

    pub async fn start(&self, config: ExecConfig) -> Result<Exec, Failure> {
        let created = self
            .docker
            .create_exec(&self.spec.container, config)
            .await
            .map_err(|error| self.explain(&error))?;
        let started = self
            .docker
            .start_exec(&created.id, Some(StartExecOptions::default()))
            .await
            .map_err(|error| self.explain(&error))?;
        let StartExecResults::Attached { output, input } = started else {
            let summary = "the engine did not attach to the command";
            return Err(Failure::new(Reason::DockerUnavailable, summary));
        };
        Ok(Exec {
            id: created.id,
            frames: output,
            input,
        })
    }

    /// There is none while the exec runs, or if the engine will not say.
    pub async fn exit_code(&self, exec_id: &str) -> Option<i64> {
        self.docker.inspect_exec(exec_id).await.ok()?.exit_code
    }

    pub async fn state(&self) -> Result<ContainerState, Failure> {
        let found = match self
            .docker
            .inspect_container(&self.spec.container, None)
            .await
        {
            Ok(found) => found,
            Err(Error::DockerResponseServerError {
                status_code: NOT_FOUND,
                ..
            }) => return Ok(ContainerState::Stopped),
            Err(error) => return Err(self.explain(&error)),
        };
        Ok(match found.state.and_then(|state| state.running) {
            Some(true) => ContainerState::Running,
            Some(false) => ContainerState::Stopped,
            None => ContainerState::Unreported,
        })
    }

    /// `predicate` completes the sentence, as "is paused" does.
    pub fn down(&self, predicate: &str) -> Failure {
        let summary = format!("the container {} {predicate}", self.spec.container);
        Failure::new(Reason::ContainerDown, summary)
    }

    fn explain(&self, error: &Error) -> Failure {
        if let Error::DockerResponseServerError {
            status_code,
            message,
        } = error
            && let Some(failure) = self.explain_refusal(*status_code, message)
        {
            return failure;
        }
        let summary = format!("Docker failed: {}", errors::with_causes(error));
        Failure::new(Reason::DockerUnavailable, summary)
    }

    fn explain_refusal(&self, status: u16, message: &str) -> Option<Failure> {
        if status == NOT_FOUND {
            let failure = self.down("does not exist");
            return Some(failure.with_hint(Some(Hint::NoSuchContainer)));
        }
        if message.contains("paused") {
            return Some(self.down("is paused"));
        }
        if message.contains("restarting") {
            return Some(self.down("is restarting"));
        }
        if status == CONFLICT || message.contains("running") {
            return Some(self.down("is not running"));
        }
        if status == BAD_REQUEST {
            let summary = format!("Docker refused the command: {message}");
            return Some(Failure::config(summary));
        }
        None
    }
}
