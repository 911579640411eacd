//! A fresh copy of this program starts here to run one built-in task. Its stdin is the socket to its supervisor.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use model::finding::{Failure, Finding};

use crate::kinds::KINDS;
use crate::llm::call;
use crate::reporter::{Reporter, Update};
use crate::task::{Assignment, Briefing, Task, TaskRunner};

/// The program takes this role when this is its first argument.
pub const ROLE: &str = "__probe";

pub fn main() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut bytes = Vec::new();
    socket.read_to_end(&mut bytes)?;
    let assignment: Assignment = serde_json::from_slice(&bytes)?;
    let runner = runners()
        .find(|runner| runner.name == assignment.name)
        .ok_or_else(|| io::Error::other(format!("there is no task `{}`", assignment.name)))?;
    die_when_overdue(&assignment.briefing);

    let reporter = Reporter::new(socket);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on((runner.run)(&assignment, &reporter));
    reporter.send(Update::Finding(result.unwrap_or_else(Finding::from)));
    // Tearing down the runtime and its connections would only delay the result.
    std::process::exit(0)
}

fn runners() -> impl Iterator<Item = TaskRunner> {
    let of_kinds = KINDS.iter().filter_map(|kind| kind.task);
    of_kinds.chain([TaskRunner::of::<call::Spec>()])
}

/// This is for when supervisor and warden are both killed. With no handler, no blocked call can delay it.
fn die_when_overdue(briefing: &Briefing) {
    let seconds = (briefing.timeout + briefing.kill_after).as_secs() + 1;
    nix::unistd::alarm::set(seconds.try_into().unwrap_or(u32::MAX));
}

/// A unit of `call` is the one task that belongs to no kind of probe.
impl Task for call::Spec {
    const NAME: &'static str = "call";

    async fn run(self, _: &Briefing, reporter: &Reporter) -> Result<Finding, Failure> {
        call::run(&self, reporter).await
    }
}
