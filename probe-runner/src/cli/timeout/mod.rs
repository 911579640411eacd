//! `timeout` has GNU's command line and exit codes, around a supervised job.

mod ending;
mod gnu_duration;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use engine::events::{Event, Observer};
use engine::workflows::timeout;
use model::expect::Expect;
use warden::{Job, LeftoverPolicy, sys};

use super::flags::parse_name;
use super::invocation::Invocation;
use crate::output::say;

pub use self::ending::{AtDeadline, OWN_FAILURE, end_as_job_did, explain};

#[derive(clap::Args)]
#[command(
    infer_long_args = true,
    args_override_self = true,
    version,
    override_usage = "probe-runner timeout [OPTION]... DURATION COMMAND [ARG]..."
)]
#[command(after_help = "Examples:
  probe-runner timeout 90 docker exec we-mp-rss python3 check.py
  probe-runner timeout --name nightly-sync 2h ./sync.sh

Exit codes: 124 timed out, 137 needed KILL, 125 our own failure or a job that is blocked or overlaps,
126 cannot run, 127 not found, 1 exited 0 but missed the job's `expect`, otherwise the command's own.")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// Send KILL this long after the first signal; 0 for never [default: 10s after the deadline]
    #[arg(short, long, aliases = ["k", "ki", "kil", "kill", "kill-"], value_name = "DURATION", value_parser = gnu_duration::parse)]
    kill_after: Option<Duration>,
    /// The signal to send when time is up, by name or number
    #[arg(short, long, alias = "s", default_value = "TERM", value_parser = parse_signal)]
    signal: i32,
    /// Exit with the command's status even when it timed out
    #[arg(short, long, aliases = ["p", "pr"])]
    preserve_status: bool,
    /// Keep the command in the caller's process group, so that it can use the terminal from a script
    #[arg(short, long, aliases = ["f", "fo", "for"])]
    foreground: bool,
    /// Leave processes that outlive the command alone
    #[arg(long)]
    keep_leftovers: bool,
    /// Also kill the daemons that a finished command left
    #[arg(long, conflicts_with = "keep_leftovers")]
    kill_leftovers: bool,
    /// Give the job its own history, an overlap lock, and the gates in its [jobs.JOB] table
    #[arg(long, value_name = "JOB", value_parser = parse_name)]
    name: Option<String>,
    /// A number with an optional s, m, h or d (0 for no limit), then the command
    #[arg(
        required = true,
        trailing_var_arg = true,
        value_name = "DURATION COMMAND"
    )]
    words: Vec<OsString>,
}

fn parse_signal(name: &str) -> Result<i32, &'static str> {
    sys::signal_number(name).ok_or("invalid signal")
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let job = self.job()?;
        let mut context = invocation.with_progress();
        if invocation.flags.verbose > 0 {
            context.observers.add(Arc::new(SignalLog {
                program: timeout::program_name(&job),
            }));
        }
        let ended = timeout::run(&context, self.name.as_deref(), job, ending::explain)?;
        let at_deadline = if self.preserve_status {
            AtDeadline::PreserveStatus
        } else {
            AtDeadline::Exit124
        };
        Ok(end_as_job_did(&ended, at_deadline))
    }

    fn job(&self) -> Result<Job> {
        let (duration, command) = self.words.split_first().expect("clap requires a word");
        let timeout = gnu_duration::parse(&duration.to_string_lossy())?;
        ensure!(
            !command.is_empty(),
            "missing the command to run; see `probe-runner timeout --help`"
        );
        Ok(Job {
            command: command.to_vec(),
            env: Vec::new(),
            timeout: (!timeout.is_zero()).then_some(timeout),
            signal: self.signal,
            kill_after: self.kill_after,
            foreground: self.foreground,
            leftovers: self.leftover_policy(),
            expect: Expect::default(),
            keeps_tails: false,
        })
    }

    fn leftover_policy(&self) -> LeftoverPolicy {
        if self.keep_leftovers {
            LeftoverPolicy::Keep
        } else if self.kill_leftovers {
            LeftoverPolicy::Kill
        } else {
            LeftoverPolicy::KeepDaemons
        }
    }
}

/// This is GNU's `--verbose`.
struct SignalLog {
    program: String,
}

impl Observer for SignalLog {
    fn observe(&self, event: Event) {
        if let Event::SignalSent { signal } = event {
            say(format_args!(
                "sending signal {} to command '{}'",
                sys::signal_name(signal),
                self.program
            ));
        }
    }
}
