//! A built-in task runs in a fresh copy of this program, which is told on a socket what to do.

use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use model::finding::{Failure, Finding};
use model::reason::Reason;
use model::recipe::Fact;
use model::redact::Redactor;
use model::sleep_log::SleepLog;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::docker::TimeLimits;
use crate::reporter::Reporter;

pub trait Task: Serialize + DeserializeOwned + Debug + 'static {
    /// The copy of the program finds the task by this name.
    const NAME: &'static str;
    const NEEDS: Needs = Needs::NOTHING;

    /// It needs no timeout of its own. What it writes to stdout is checked by `expect`, redacted and stored.
    fn run(
        self,
        briefing: &Briefing,
        reporter: &Reporter,
    ) -> impl Future<Output = Result<Finding, Failure>>;

    /// Says what it depends on in its surroundings, or why it cannot run, without running it.
    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        Ok(Vec::new())
    }
}

/// A task's briefing holds only what it asks for here.
#[derive(Clone, Copy)]
pub struct Needs {
    pub sleep_log: bool,
    /// A task needs every secret only if it redacts its own answer.
    pub redactor: bool,
}

impl Needs {
    pub const NOTHING: Self = Self {
        sleep_log: false,
        redactor: false,
    };
}

/// This is what is known only when an attempt starts.
#[derive(Serialize, Deserialize)]
pub struct Briefing {
    pub timeout: Duration,
    pub kill_after: Duration,
    pub sleep_log: SleepLog,
    pub redactor: Redactor,
}

impl Briefing {
    pub fn time_limits(&self) -> TimeLimits {
        TimeLimits {
            timeout: self.timeout,
            kill_after: self.kill_after,
        }
    }
}

/// This is what the copy of the program reads from its socket.
#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub name: String,
    pub task: Value,
    pub briefing: Briefing,
}

/// The supervisor holds a task of any type through this.
pub trait AnyTask: Debug {
    fn needs(&self) -> Needs;
    fn facts(&self) -> Result<Vec<Fact>, Failure>;
    /// Gives the bytes to send to the copy of the program.
    fn assign(&self, briefing: Briefing) -> serde_json::Result<Vec<u8>>;
}

impl<T: Task> AnyTask for T {
    fn needs(&self) -> Needs {
        T::NEEDS
    }

    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        Task::facts(self)
    }

    fn assign(&self, briefing: Briefing) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&Assignment {
            name: T::NAME.to_owned(),
            task: serde_json::to_value(self)?,
            briefing,
        })
    }
}

type Running<'a> = LocalBoxFuture<'a, Result<Finding, Failure>>;

/// The copy of the program runs a task of any type through this.
#[derive(Clone, Copy)]
pub struct TaskRunner {
    pub(crate) name: &'static str,
    pub(crate) run: for<'a> fn(&'a Assignment, &'a Reporter) -> Running<'a>,
}

impl TaskRunner {
    pub const fn of<T: Task>() -> Self {
        Self {
            name: T::NAME,
            run: |assignment, reporter| run::<T>(assignment, reporter).boxed_local(),
        }
    }
}

async fn run<T: Task>(assignment: &Assignment, reporter: &Reporter) -> Result<Finding, Failure> {
    let task = T::deserialize(&assignment.task).map_err(|error| {
        Failure::new(Reason::ProbeError, format!("cannot read the task: {error}"))
    })?;
    task.run(&assignment.briefing, reporter).await
}

/// `setting` is how the user knows the file. A setting that is not given is no mistake.
pub fn require_file(setting: &str, path: Option<&Path>) -> Result<(), Failure> {
    match path {
        Some(path) if !path.exists() => Err(Failure::config(format!(
            "{setting} {} does not exist",
            path.display()
        ))),
        _ => Ok(()),
    }
}
