//! The command line. Each command is a module with its own arguments.

mod breaker;
mod call;
mod check;
mod demo;
mod flags;
mod generate;
mod hermes;
mod history;
mod init;
mod preflight;
mod run;
mod schedule;
mod status;
mod timeout;
mod wait;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use model::policy::retention::{DEFAULT_RETENTION, RetentionRequest};
use model::reason::Status;
use probes::resolve::Overrides;
use store::{RetentionSource, Store};
use warden::environment::{absolute, xdg_folder};

use crate::config::Config;
use crate::output::{self, Format, say};
use crate::planner::Planner;
use crate::supervisor::Setup;

const DEFAULT_SLOTS: usize = 8;
const MOST_WARNINGS: usize = 3;
const SHARED: &str = "Shared options";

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
    shared: Shared,
}

#[derive(Clone, Default, clap::Args)]
struct Shared {
    /// The configuration [default: $PROBE_RUNNER_CONFIG, else ~/.config/probe-runner/config.toml]
    #[arg(long, global = true, value_name = "FILE", help_heading = SHARED)]
    config: Option<PathBuf>,
    /// Where history is kept [default: $PROBE_RUNNER_STATE_DIR, else ~/.local/state/probe-runner]
    #[arg(long, global = true, value_name = "DIR", help_heading = SHARED)]
    state_dir: Option<PathBuf>,
    /// How to print results; junit, nagios and prometheus are for `run`
    #[arg(long, global = true, value_enum, default_value_t, help_heading = SHARED)]
    format: Format,
    /// Log each attempt on stderr
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = SHARED)]
    verbose: u8,
    #[command(flatten)]
    hermes: HomeFlags,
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
    /// Run probes until they pass, for a bounded time
    Wait(Box<wait::Args>),
    /// Make real provider calls, with retries, fallback and checkpoints
    Call(Box<call::Args>),
    /// Say whether it is safe to enable a job, and why not
    Preflight(preflight::Args),
    /// Show the last result of every probe and job
    Status(status::Args),
    /// List, summarise or import records
    History(history::Args),
    /// Show one record in full
    Show(history::ShowArgs),
    /// Write the history as one HTML page
    Report(status::ReportArgs),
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
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap's own 2 would read as "failing".
            return if error.use_stderr() {
                error_code(is_timeout_command())
            } else {
                0
            };
        }
    };
    let Cli { command, shared } = cli;
    let is_timeout = matches!(command, Command::Timeout(_));
    // For `timeout`, one -v is GNU's.
    if shared.verbose > u8::from(is_timeout) {
        tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false)
            .init();
    }
    dispatch(command, &shared).unwrap_or_else(|error| {
        if shared.format == Format::Nagios {
            output::print_or_warn(format!(
                "PROBE UNKNOWN - {}\n",
                model::text::escape::plain(&format!("{error:#}")).replace('|', "¦")
            ));
        }
        say(format_args!("{error:#}"));
        error_code(is_timeout)
    })
}

fn dispatch(command: Command, shared: &Shared) -> Result<u8> {
    let has_format = match command {
        Command::Run(_) | Command::WechatBan(_) => true,
        Command::Status(_) => shared.format.is_incremental() || shared.format == Format::Prometheus,
        _ => shared.format.is_incremental(),
    };
    ensure!(
        has_format,
        "this command does not have that format: use text or json"
    );
    match command {
        Command::Run(args) => args.run(shared),
        Command::WechatBan(args) => args.run(shared),
        Command::Timeout(args) => args.run(shared),
        Command::Wait(args) => args.run(shared),
        Command::Call(args) => args.run(shared),
        Command::Preflight(args) => args.run(shared),
        Command::Status(args) => args.run(shared),
        Command::History(args) => args.run(shared),
        Command::Show(args) => args.run(shared),
        Command::Report(args) => args.run(shared),
        Command::Breaker(args) => args.run(shared),
        Command::Hermes(args) => args.run(shared),
        Command::Init(args) => args.run(shared),
        Command::Check(args) => args.run(shared),
        Command::Schedule(args) => args.run(shared),
        Command::Completions(args) => args.run(),
        Command::Schema(args) => args.run(),
        Command::ManPages(args) => args.run(),
        Command::Demo(args) => args.run(shared),
    }
}

fn error_code(is_timeout: bool) -> u8 {
    if is_timeout {
        timeout::OWN_FAILURE
    } else {
        Status::Unknown.exit_code()
    }
}

fn is_timeout_command() -> bool {
    Cli::command()
        .ignore_errors(true)
        .try_get_matches()
        .is_ok_and(|matches| matches.subcommand_name() == Some("timeout"))
}

fn chosen_path(flag: Option<&PathBuf>, variable: &str) -> Option<PathBuf> {
    let path = flag.cloned().or_else(|| {
        std::env::var_os(variable)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    })?;
    Some(absolute(&path))
}

/// A file whose top level is not understood asks for nothing.
fn retention_request(config: &Config) -> Option<RetentionRequest> {
    config
        .top_level_mistake
        .is_none()
        .then(|| RetentionRequest {
            owner: warden::id::stable_hash(&config.path.to_string_lossy()),
            retention: config
                .retention
                .map_or(DEFAULT_RETENTION, |retention| retention.0),
        })
}

fn warn_of_mistakes(config: Config) -> Config {
    for mistake in config.mistakes.iter().take(MOST_WARNINGS) {
        say(format_args!("warning: {mistake}"));
    }
    if config.mistakes.len() > MOST_WARNINGS {
        say(format_args!(
            "warning: `probe-runner check` lists all {} mistakes",
            config.mistakes.len()
        ));
    }
    config
}

fn write_result(path: &std::path::Path, text: &str) -> Result<()> {
    warden::files::write_output(&absolute(path), text.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}

impl Shared {
    /// And whether it was chosen by name.
    fn config_path(&self) -> (PathBuf, bool) {
        let usual = || {
            (
                xdg_folder("XDG_CONFIG_HOME", ".config").join("config.toml"),
                false,
            )
        };
        chosen_path(self.config.as_ref(), "PROBE_RUNNER_CONFIG")
            .map_or_else(usual, |path| (path, true))
    }

    /// For a command that can do nothing without the top level.
    fn load_config(&self) -> Result<Config> {
        let config = self.read_config();
        if let Some(mistake) = &config.top_level_mistake {
            bail!("{mistake}");
        }
        Ok(warn_of_mistakes(config))
    }

    /// For a command that records or shows what it can, whatever is wrong with the file.
    fn load_what_is_right(&self) -> Config {
        warn_of_mistakes(self.read_config())
    }

    fn read_config(&self) -> Config {
        let (path, chosen) = self.config_path();
        Config::load(path, chosen)
    }

    fn state_folder(&self) -> PathBuf {
        chosen_path(self.state_dir.as_ref(), "PROBE_RUNNER_STATE_DIR")
            .unwrap_or_else(|| xdg_folder("XDG_STATE_HOME", ".local/state"))
    }

    fn store(&self, config: &Config) -> Store {
        Store::at(
            self.state_folder(),
            RetentionSource::Known(retention_request(config)),
            Box::new(warn),
        )
    }

    fn store_without_config(&self) -> Store {
        let (path, chosen) = self.config_path();
        // A pipe would keep the database waiting.
        let is_pipe = path.metadata().is_ok_and(|metadata| !metadata.is_file());
        let read = move || {
            if is_pipe {
                None
            } else {
                retention_request(&Config::load(path.clone(), chosen))
            }
        };
        Store::at(
            self.state_folder(),
            RetentionSource::Unread(Box::new(read)),
            Box::new(warn),
        )
    }

    /// For a command that has no record in which to say that nothing can be planned.
    fn planner<'a>(&self, config: &'a Config, overrides: Overrides) -> Result<Planner<'a>> {
        let planner = Planner::new(config, self.hermes.home(), overrides, None);
        match planner.general_mistake() {
            Some(mistake) => bail!("{mistake}"),
            None => Ok(planner),
        }
    }

    /// For a supervisor that runs up to `probes` of what `planner` has planned.
    fn setup(&self, planner: &Planner, probes: usize) -> Setup {
        Setup {
            store: self.store(planner.config),
            redactor: planner.resolver.redactor.clone(),
            slots: probes.min(DEFAULT_SLOTS),
            for_job: false,
        }
    }

    fn is_json(&self) -> bool {
        self.format == Format::Json
    }
}

fn warn(problem: &store::Warning) {
    say(format_args!("warning: {problem}"));
}

#[derive(Clone, Default, clap::Args)]
struct HomeFlags {
    /// The Hermes home [default: $HERMES_HOME, else ~/.hermes]
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        help_heading = "Shared options"
    )]
    hermes_home: Option<PathBuf>,
    /// A Hermes profile [default: the active one]
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        help_heading = "Shared options"
    )]
    profile: Option<String>,
}

impl HomeFlags {
    fn home(&self) -> ::hermes::Home {
        ::hermes::Home::chosen(self.hermes_home.as_deref(), self.profile.as_deref())
    }
}

#[cfg(test)]
mod tests;
