//! This is the command line. Each command is a module that holds its arguments, calls its workflow in the engine, and
//! turns what comes back into output and an exit code.

mod breaker;
mod call;
mod check;
mod demo;
mod flags;
mod generate;
mod guard;
mod hermes;
mod history;
mod init;
mod invocation;
mod own_command;
mod preflight;
mod report;
mod run;
mod schedule;
mod show;
mod silence;
mod status;
#[cfg(test)]
mod tests;
mod timeout;
mod wait;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use model::reason::Status;

use self::invocation::{Invocation, SharedFlags};
use crate::output::{self, Format, diagnostics, nagios, say};

/// Runs health probes under a wall-clock kill, says truthfully what happened, and records it.
#[derive(Parser)]
#[command(
    name = "probe-runner",
    version,
    after_help = "Examples:
  probe-runner demo
  probe-runner run large-context --provider deepseek --model deepseek-v4-flash
  probe-runner timeout 90 ./job.sh

Exit codes: 0 ok, 1 degraded, 2 failing, 3 could not tell (also for usage and configuration errors)."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: SharedFlags,
}

// Deferred, so that only the chosen command's arguments are built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run probes side by side and record them
    Run(Box<run::Args>),
    /// Ask WeChat whether the article list is open to your we-mp-rss login
    WechatBan(run::WechatArgs),
    /// Run a job as GNU timeout does, kill its leftovers, and record it
    Timeout(timeout::Args),
    /// Keep a stalled LLM provider from failing the programs that call it
    Guard(guard::Args),
    /// Run probes until they pass, for a bounded time
    Wait(Box<wait::Args>),
    /// Make real provider calls, with retries, fallback and checkpoints
    Call(Box<call::Args>),
    /// Say whether it is safe to enable a job, and why not
    Preflight(preflight::Args),
    /// Show the last result of every probe and job
    Status(status::Args),
    /// Hold alerts back for a while
    Silence(silence::Args),
    /// List, summarise or import records
    History(history::Args),
    /// Show one record in full
    Show(show::Args),
    /// Write the history as one HTML page
    Report(report::Args),
    /// Look at circuit breakers, or reset them
    Breaker(breaker::Args),
    /// Diagnose and repair the cron jobs of Hermes Agent
    Hermes(Box<hermes::Args>),
    /// Write a first configuration from what is on this machine
    Init(init::Args),
    /// Validate the configuration
    Check(check::Args),
    /// Print crontab, launchd or systemd entries
    Schedule(schedule::Args),
    /// Print shell completions
    Completions(generate::CompletionsArgs),
    /// Print the JSON Schema of the configuration or of a record
    Schema(generate::SchemaArgs),
    /// Write the man pages
    #[command(hide = true)]
    ManPages(generate::ManArgs),
    /// See it work, against a simulated provider
    Demo(demo::Args),
}

pub fn main() -> u8 {
    let Cli { command, shared } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return reject(&error),
    };
    // Under `timeout`, one -v is GNU's, and 125 is the code for a failure of our own.
    let (logs_from, error_code) = match &command {
        Command::Timeout(_) => (2, timeout::OWN_FAILURE),
        Command::Guard(args) if args.runs_a_job() => (1, timeout::OWN_FAILURE),
        _ => (1, Status::Unknown.exit_code()),
    };
    if shared.verbose >= logs_from {
        diagnostics::start_logging();
    }
    let invocation = Invocation::new(shared);
    let is_for_agents = matches!(command, Command::Hermes(_) | Command::Preflight(_));
    command.run(&invocation).unwrap_or_else(|error| {
        if is_for_agents && invocation.is_json() {
            print_json_error(&format!("{error:#}"));
        }
        show_error(&error, invocation.format);
        error_code
    })
}

impl Command {
    fn run(self, invocation: &Invocation) -> Result<u8> {
        ensure!(
            self.has_format(invocation.format),
            "this command does not have that format: use text or json"
        );
        match self {
            Self::Run(args) => args.run(invocation),
            Self::WechatBan(args) => args.run(invocation),
            Self::Timeout(args) => args.run(invocation),
            Self::Guard(args) => args.run(invocation),
            Self::Wait(args) => args.run(invocation),
            Self::Call(args) => args.run(invocation),
            Self::Preflight(args) => args.run(invocation),
            Self::Status(args) => args.run(invocation),
            Self::Silence(args) => args.run(invocation),
            Self::History(args) => args.run(invocation),
            Self::Show(args) => args.run(invocation),
            Self::Report(args) => args.run(invocation),
            Self::Breaker(args) => args.run(invocation),
            Self::Hermes(args) => args.run(invocation),
            Self::Init(args) => args.run(invocation),
            Self::Check(args) => args.run(invocation),
            Self::Schedule(args) => args.run(invocation),
            Self::Completions(args) => args.run(Cli::command()),
            Self::Schema(args) => args.run(),
            Self::ManPages(args) => args.run(Cli::command()),
            Self::Demo(args) => args.run(invocation),
        }
    }

    fn has_format(&self, format: Format) -> bool {
        match format {
            Format::Text | Format::Json => true,
            Format::Prometheus => {
                matches!(self, Self::Run(_) | Self::WechatBan(_) | Self::Status(_))
            }
            Format::Junit | Format::Nagios => matches!(self, Self::Run(_) | Self::WechatBan(_)),
        }
    }
}

/// Prints a usage error, or the help, and gives the exit code. clap's own 2 would read as "failing".
fn reject(error: &clap::Error) -> u8 {
    let _ = error.print();
    if !error.use_stderr() {
        return 0;
    }
    let lenient = Cli::command()
        .ignore_errors(true)
        .try_get_matches()
        .unwrap_or_default();
    let wants_json = lenient
        .try_get_one("format")
        .is_ok_and(|format| format == Some(&Format::Json));
    if wants_json && matches!(lenient.subcommand_name(), Some("hermes" | "preflight")) {
        print_json_error(error.to_string().trim());
    }
    if lenient.subcommand_name() == Some("timeout") {
        timeout::OWN_FAILURE
    } else {
        Status::Unknown.exit_code()
    }
}

/// An agent that has asked for JSON must get it also when the command fails.
fn print_json_error(message: &str) {
    output::print_or_warn(format!("{}\n", serde_json::json!({ "error": message })));
}

fn show_error(error: &anyhow::Error, format: Format) {
    let message = format!("{error:#}");
    if format == Format::Nagios {
        // Nagios reads only stdout.
        output::print_or_warn(nagios::error(&message));
    }
    say(message);
}
