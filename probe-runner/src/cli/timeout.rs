//! `timeout`: GNU's command line and exit codes around a supervised job.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use model::finding::{Failure, Finding};
use model::name::check_name;
use model::reason::Reason;
use model::record::{Cleanup, Record};
use model::text::human;
use nix::errno::Errno;
use nix::libc::SIGKILL;
use probes::resolve::Overrides;
use warden::{Ending, Exit, Job, JobOutcome, LeftoverPolicy, Outcome, sys};

use super::Shared;
use crate::breakers::Circuit;
use crate::config::{Config, JobSettings};
use crate::gates;
use crate::notify::Notifier;
use crate::output::say;
use crate::plan::Plan;
use crate::planner::Planner;
use crate::supervisor::{self, Run, Setup, Supervisor};

pub const OWN_FAILURE: u8 = 125;
const TIMED_OUT: u8 = 124;
/// Anything longer is for ever.
const LONGEST_SECONDS: f64 = 3e9;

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
pub struct Args {
    /// Send KILL this long after the first signal; 0 for never [default: 10s after the deadline]
    #[arg(short, long, aliases = ["k", "ki", "kil", "kill", "kill-"], value_name = "DURATION", value_parser = parse_duration)]
    kill_after: Option<Duration>,
    /// The signal to send when time is up, by name or number
    #[arg(short, long, alias = "s", default_value = "TERM", value_parser = |name: &str| sys::signal_number(name).ok_or("invalid signal"))]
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
    #[arg(long, value_name = "JOB", value_parser = |name: &str| check_name(name).map(|()| name.to_owned()))]
    name: Option<String>,
    /// A number with an optional s, m, h or d (0 for no limit), then the command
    #[arg(
        required = true,
        trailing_var_arg = true,
        value_name = "DURATION COMMAND"
    )]
    words: Vec<OsString>,
}

/// GNU's grammar: what `strtod` reads, then a unit.
fn parse_duration(text: &str) -> Result<Duration, String> {
    let number = |text: &str| match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(hex) => {
            let (digits, exponent) = hex.split_once(['p', 'P']).unwrap_or((hex, "0"));
            let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
            let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()? as f64;
            Some(
                mantissa
                    * 2f64.powi(
                        exponent
                            .parse::<i32>()
                            .ok()?
                            .saturating_sub(4 * fraction.len() as i32),
                    ),
            )
        }
        None => text.parse::<f64>().ok(),
    };
    let text = text.trim_start();
    let scaled = || {
        [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)]
            .into_iter()
            .find_map(|(unit, scale)| Some(number(text.strip_suffix(unit)?)? * scale))
    };
    match number(text).or_else(scaled) {
        Some(0.0) => Ok(Duration::ZERO),
        Some(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(
            seconds.clamp(1e-9, LONGEST_SECONDS),
        )),
        _ => Err(format!("invalid time interval '{text}'")),
    }
}

/// What a named job must pass before it starts.
#[derive(Default)]
struct Gates {
    mistake: Option<String>,
    superseded_by: Option<String>,
    breaker: Option<Circuit>,
    needs: Vec<Plan>,
}

impl Args {
    pub fn run(self, shared: &Shared) -> Result<u8> {
        let timeout =
            parse_duration(&self.words[0].to_string_lossy()).map_err(|error| anyhow!(error))?;
        ensure!(
            self.words.len() > 1,
            "missing the command to run; see `probe-runner timeout --help`"
        );
        // With no name there is nothing to look up, and a mistake in the configuration cannot stop the job.
        let config = if self.name.is_some() {
            shared.load_what_is_right()
        } else {
            Config::default()
        };
        let name = self.name.as_deref().unwrap_or("timeout");
        ensure!(
            !config.has_probe(name),
            "`{name}` is a probe's name; probes and jobs share one set of names"
        );
        let JobSettings {
            needs,
            superseded_by,
            expect,
            breaker,
            ..
        } = config.jobs.get(name).cloned().unwrap_or_default();
        let timeout = Some(timeout).filter(|limit| !limit.is_zero());
        let mut planner =
            Planner::new(&config, shared.hermes.home(), Overrides::default(), timeout);
        if let Some(failure) = &planner.resolver.variables().failure {
            say(format_args!("warning: {failure}"));
        }
        let needs = planner.plan_gates(needs.iter().map(|need| need.get_ref()))?;
        let mut gates = Gates {
            mistake: config.job_mistake(name).cloned(),
            superseded_by,
            breaker: None,
            needs,
        };
        match breaker
            .map(|settings| Circuit::of_job(name, &settings, &config))
            .transpose()
        {
            Ok(circuit) => gates.breaker = circuit,
            Err(error) => gates.mistake = Some(error.to_string()),
        }
        let notifier = Notifier::prepare(&mut planner, [name]);
        let Self {
            signal,
            kill_after,
            foreground,
            ..
        } = self;
        let leftovers = match (self.keep_leftovers, self.kill_leftovers) {
            (true, _) => LeftoverPolicy::Keep,
            (_, true) => LeftoverPolicy::Kill,
            _ => LeftoverPolicy::KeepDaemons,
        };
        let job = Job {
            command: self.words[1..].to_vec(),
            timeout,
            signal,
            kill_after,
            foreground,
            leftovers,
            expect,
        };
        let program = Path::new(&job.command[0])
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let signalled = |signal| {
            if shared.verbose > 0 {
                say(format_args!(
                    "sending signal {} to command '{program}'",
                    sys::signal_name(signal)
                ));
            }
        };

        let store = if self.name.is_some() {
            shared.store(&config)
        } else {
            shared.store_without_config()
        };
        let end = supervisor::supervise(
            Setup {
                store,
                for_job: true,
                ..shared.setup(&planner, gates.needs.len())
            },
            async |supervisor| {
                let claim = supervisor.store.claim(self.name.as_deref());
                let refusal = match claim {
                    None => Some(Finding::new(
                        Reason::Overlap,
                        "an earlier run is still going",
                    )),
                    Some(_) => gates.refusal(supervisor).await,
                };
                let run = Run::begin(
                    supervisor,
                    name,
                    &probes::kind::KindRules::of(model::kind::Kind::JOB).advising(|reason| {
                        (reason == Reason::ExitCode)
                            .then_some("Read the job's own output for the cause.")
                    }),
                );
                run.record
                    .borrow_mut()
                    .details
                    .add_evidence("program", program.as_ref());
                let (record, end) = match refusal {
                    Some(finding) => {
                        say(format_args!(
                            "{name} was not started ({}): {}",
                            finding.reason, finding.summary
                        ));
                        (run.refuse(finding), Exit::Exited(OWN_FAILURE.into()))
                    }
                    None => {
                        let (record, outcome) = supervisor.run_job(run, &job, signalled).await;
                        let end = self.conclude(&record, &outcome);
                        (record, end)
                    }
                };
                supervisor.commit();
                // Under the claim, so that the next caller sees what this trial decided.
                gates.breaker.iter().for_each(|circuit| {
                    _ = supervisor
                        .store
                        .consult(|database| circuit.refresh(database))
                });
                drop(claim);
                notifier.after(supervisor, &[record]).await;
                end
            },
        )?;
        Ok(match end {
            Exit::Exited(code) => code as u8,
            Exit::Signalled(signal) => {
                sys::die_by(signal);
                128 + signal as u8
            }
        })
    }

    /// Says what the command's own output would not, and works out how we end.
    fn conclude(&self, record: &Record, ended: &JobOutcome) -> Exit {
        let outcome = &ended.outcome;
        let timed_out = matches!(outcome.ending, Ending::Deadline);
        let claimed_success = outcome.exit == Some(Exit::Exited(0))
            && matches!(record.reason, Reason::Expectation | Reason::ExitCode);
        if matches!(outcome.ending, Ending::NotStarted(_) | Ending::Fault(_))
            || claimed_success
            || ended.has_dropped_output
        {
            say(&record.summary);
        }
        tell_what_was_killed(outcome);
        let exit = |code: u8| Exit::Exited(code.into());
        match (
            &outcome.ending,
            outcome.exit.unwrap_or(Exit::Signalled(SIGKILL)),
        ) {
            (Ending::NotStarted(Errno::ENOENT), _) => exit(127),
            (Ending::NotStarted(Errno::EAGAIN | Errno::ENOMEM) | Ending::Fault(_), _) => {
                exit(OWN_FAILURE)
            }
            (Ending::NotStarted(_), _) => exit(126),
            (_, Exit::Signalled(signal))
                if timed_out && (signal == SIGKILL || self.preserve_status) =>
            {
                exit(128 + signal as u8)
            }
            _ if timed_out && !self.preserve_status => exit(TIMED_OUT),
            (_, Exit::Exited(0)) if ended.has_dropped_output => {
                exit(if timed_out { TIMED_OUT } else { OWN_FAILURE })
            }
            _ if claimed_success => exit(1),
            (_, end) => end,
        }
    }
}

/// The job's own process group goes without saying at a deadline, as it does under GNU.
fn tell_what_was_killed(outcome: &Outcome) {
    if outcome.leftovers.killed > 0 {
        let count = human::plural(outcome.leftovers.killed as usize, "leftover process");
        let names = outcome
            .leftovers
            .killed_names
            .list()
            .map(|names| format!(": {names}"))
            .unwrap_or_default();
        say(format_args!(
            "killed {count}{names} (--keep-leftovers leaves them)"
        ));
    } else if let Some(names) = outcome.leftovers.killed_daemon_names.list() {
        say(format_args!(
            "also killed the daemons that it had started: {names}"
        ));
    }
    if outcome.cleanup == Cleanup::Unconfirmed
        && (outcome.exit.is_some() || outcome.last_signal.is_some())
    {
        say("cleanup unconfirmed: some of the command's processes may still be running");
    }
}

impl Gates {
    async fn refusal(&self, supervisor: &Supervisor) -> Option<Finding> {
        if let Some(mistake) = &self.mistake {
            return Some(Failure::disabled_by(mistake).into());
        }
        if let Some(successor) = &self.superseded_by {
            return Some(
                Finding::new(Reason::Blocked, format!("superseded by {successor}"))
                    .advise("Take it off the schedule."),
            );
        }
        let open = |circuit: &Circuit| {
            gates::open_breaker(
                circuit,
                &supervisor
                    .store
                    .consult(|database| circuit.refresh(database))?,
            )
        };
        if let Some(refusal) = self.breaker.as_ref().and_then(open) {
            return Some(refusal.into());
        }
        let unmet = gates::check(supervisor, &self.needs)
            .await
            .into_iter()
            .find(|checked| !checked.record.reason.opens_gates());
        let interrupted = supervisor
            .interrupts
            .last()
            .map(|_| Finding::new(Reason::Interrupted, "interrupted before it began"));
        interrupted.or(unmet.map(|checked| {
            Finding::new(
                Reason::Blocked,
                format!(
                    "it needs {}, whose result is {}",
                    checked.record.probe,
                    checked.describe()
                ),
            )
        }))
    }
}
