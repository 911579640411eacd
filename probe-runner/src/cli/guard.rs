//! `guard` serves the guard until it is stopped, or for the life of one job.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use guard::for_job::{self, GuardedJob};
use guard::resident::{self, Note};
use model::expect::Expect;
use model::values::{ListenAddress, parse_limit};
use nix::libc::SIGTERM;
use serde_json::json;
use warden::{Job, LeftoverPolicy};

use super::flags::parse_name;
use super::invocation::Invocation;
use super::timeout::{self, AtDeadline};
use crate::output::{print_or_warn, say};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner guard
  probe-runner guard --provider deepseek -- python3 summarise.py
  probe-runner guard --provider ark --name nightly --timeout 2h -- ./nightly.sh

Point any OpenAI or Anthropic client at http://127.0.0.1:7762/PROVIDER. HUP rereads the configuration and keys, and
TERM lets calls in flight finish. With a COMMAND, the exit codes are those of `probe-runner timeout`.")]
pub struct Args {
    /// Where to listen, on loopback [default: `listen` in [guard], else 127.0.0.1:7762]
    #[arg(long, value_name = "ADDR", conflicts_with = "command")]
    listen: Option<ListenAddress>,
    /// The provider that COMMAND's calls go to
    #[arg(long, value_name = "NAME", requires = "command")]
    provider: Option<String>,
    /// Give COMMAND its own history, an overlap lock, and the gates in its [jobs.JOB] table
    #[arg(long, value_name = "JOB", value_parser = parse_name, requires = "command")]
    name: Option<String>,
    /// End COMMAND after this long [default: never]
    #[arg(long, value_name = "DURATION", value_parser = parse_limit, requires = "command")]
    timeout: Option<Duration>,
    /// Serve only while this runs, with the address and a one-time key in the SDKs' usual variables
    #[arg(last = true, requires = "provider")]
    command: Vec<OsString>,
}

impl Args {
    pub fn runs_a_job(&self) -> bool {
        !self.command.is_empty()
    }

    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = &invocation.context;
        let Some(provider) = &self.provider else {
            resident::serve(context, self.listen, |note| show(note, invocation))?;
            return Ok(0);
        };
        let guarded = GuardedJob {
            provider,
            name: self.name.as_deref(),
            job: self.job(),
        };
        let ended = for_job::run(context, guarded, timeout::explain)?;
        Ok(timeout::end_as_job_did(&ended, AtDeadline::Exit124))
    }

    fn job(&self) -> Job {
        Job {
            command: self.command.clone(),
            env: Vec::new(),
            timeout: self.timeout,
            signal: SIGTERM,
            kill_after: None,
            foreground: false,
            leftovers: LeftoverPolicy::KeepDaemons,
            expect: Expect::default(),
            keeps_tails: false,
        }
    }
}

fn show(note: Note, invocation: &Invocation) {
    match note {
        Note::Listening {
            base_url,
            providers,
        } if invocation.is_json() => {
            print_or_warn(format!(
                "{}\n",
                json!({ "address": base_url, "providers": providers })
            ));
        }
        Note::Listening {
            base_url,
            providers,
        } => {
            print_or_warn(format!("{base_url}\n"));
            say(format_args!(
                "guarding {}, each at {base_url}/NAME",
                providers.join(", ")
            ));
        }
        Note::Shortcoming(text) => say(format_args!("warning: {text}")),
        Note::Reloaded { providers } => {
            say(format_args!("reloaded; guarding {}", providers.join(", ")));
        }
        Note::NotReloaded(why) => say(format_args!(
            "warning: not reloaded, so the old configuration stays: {why}"
        )),
        Note::Draining => {
            say("stopping once the calls in flight have finished; a second signal ends them");
        }
    }
}
