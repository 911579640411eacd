//! Built-in tasks. Each runs in a fresh copy of this program, reads its job from the socket on stdin, and reports on it.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use model::expect::Pattern;
use model::finding::{Failure, Finding};
use probes::docker::{self, Allowance};
use probes::kinds::heartbeat::process;
use probes::llm;
use probes::reporter::{Reporter, Update};
use serde::{Deserialize, Serialize};

pub const BUILT_IN_ARGUMENT: &str = "__probe";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum BuiltIn {
    Llm(probes::kinds::llm::probe::Spec),
    Call(llm::call::Spec),
    Http(probes::kinds::http::fetch::Spec),
    DockerExec(docker::Spec),
    WechatBan(probes::kinds::wechat_ban::ask::Spec),
    Heartbeat(probes::kinds::heartbeat::signals::Spec, Option<Owner>),
    Hermes(probes::kinds::hermes_cron::Inquiry),
}

/// How to tell whether a heartbeat's job is alive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Owner {
    Matching(String),
    PidFile(std::path::PathBuf),
    HermesJob(hermes::Home, String),
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub task: BuiltIn,
    pub timeout: Duration,
    pub kill_after: Duration,
}

pub fn main() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut bytes = Vec::new();
    socket.read_to_end(&mut bytes)?;
    let assignment: Assignment = serde_json::from_slice(&bytes)?;
    // For when supervisor and warden are both killed. With no handler, no blocked call can delay it.
    nix::unistd::alarm::set(
        ((assignment.timeout + assignment.kill_after).as_secs() + 1)
            .try_into()
            .unwrap_or(u32::MAX),
    );
    let reporter = Reporter::new(socket);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let finding = runtime
        .block_on(assignment.run(&reporter))
        .unwrap_or_else(Finding::from);
    reporter.send(&Update::Finding(finding));
    // Tearing down the runtime and its connections would only delay the result.
    std::process::exit(0)
}

impl Assignment {
    async fn run(&self, reporter: &Reporter) -> Result<Finding, Failure> {
        let allowance = Allowance {
            timeout: self.timeout,
            kill_after: self.kill_after,
        };
        match &self.task {
            BuiltIn::Llm(spec) => probes::kinds::llm::probe::run(spec, reporter).await,
            BuiltIn::Call(spec) => llm::call::run(spec, reporter).await,
            BuiltIn::Http(spec) => probes::kinds::http::fetch::run(spec, reporter).await,
            BuiltIn::DockerExec(spec) => docker::run(spec, allowance, reporter).await,
            BuiltIn::WechatBan(spec) => {
                probes::kinds::wechat_ban::ask::run(spec, allowance, reporter).await
            }
            BuiltIn::Heartbeat(spec, owner) => {
                reporter.phase(model::phase::Phase::LookingForProcess);
                probes::kinds::heartbeat::signals::run(
                    spec,
                    owner.as_ref().map(Owner::look),
                    reporter,
                )
            }
            BuiltIn::Hermes(inquiry) => inquiry.run(reporter),
        }
    }
}

impl Owner {
    fn look(&self) -> Result<process::Liveness, Failure> {
        match self {
            Self::Matching(pattern) => process::matching(
                &pattern
                    .parse::<Pattern>()
                    .map_err(|error| Failure::config(error.to_string()))?
                    .0,
            ),
            Self::PidFile(path) => process::in_pid_file(path),
            Self::HermesJob(home, job) => probes::kinds::hermes_cron::liveness(home, job),
        }
    }
}
