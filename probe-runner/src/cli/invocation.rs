//! Every command takes these flags, and is run with what they come to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use clap::ArgAction;
use engine::config::ConfigFile;
use engine::context::Context;
use engine::events::Observers;
use hermes::Home;
use warden::environment::{absolute, xdg_folder};
use warden::files;

use crate::output::diagnostics::Diagnostics;
use crate::output::progress::ProgressLine;
use crate::output::{Format, print_or_warn, say};

const HEADING: &str = "Shared options";

#[derive(clap::Args)]
pub struct SharedFlags {
    /// The configuration [default: $PROBE_RUNNER_CONFIG, else ~/.config/probe-runner/config.toml]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    pub config: Option<PathBuf>,
    /// Where history is kept [default: $PROBE_RUNNER_STATE_DIR, else ~/.local/state/probe-runner]
    #[arg(long, global = true, value_name = "DIR", help_heading = HEADING)]
    pub state_dir: Option<PathBuf>,
    /// How to print results; junit, nagios and prometheus are for `run`
    #[arg(long, global = true, value_enum, default_value_t, help_heading = HEADING)]
    pub format: Format,
    /// Log each attempt on stderr
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = HEADING)]
    pub verbose: u8,
    #[command(flatten)]
    hermes: HomeFlags,
}

#[derive(clap::Args)]
struct HomeFlags {
    /// The Hermes home [default: $HERMES_HOME, else ~/.hermes]
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        help_heading = HEADING
    )]
    hermes_home: Option<PathBuf>,
    /// A Hermes profile [default: the active one]
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        help_heading = HEADING
    )]
    profile: Option<String>,
}

pub struct Invocation {
    /// Its observers write warnings and the log to stderr.
    pub context: Context,
    pub format: Format,
    pub flags: SharedFlags,
}

impl Invocation {
    pub fn new(flags: SharedFlags) -> Self {
        let mut observers = Observers::default();
        observers.add(Arc::new(Diagnostics));
        let state_folder = chosen_path(flags.state_dir.as_deref(), "PROBE_RUNNER_STATE_DIR");
        let config_file = config_file(flags.config.as_deref());
        let mut own_flags = Vec::new();
        if config_file.path != usual_config_path() {
            own_flags.extend([
                "--config".to_owned(),
                config_file.path.display().to_string(),
            ]);
        }
        if let Some(folder) = &state_folder {
            own_flags.extend(["--state-dir".to_owned(), folder.display().to_string()]);
        }
        let context = Context {
            config_file,
            own_flags,
            state_folder: state_folder
                .unwrap_or_else(|| xdg_folder("XDG_STATE_HOME", ".local/state")),
            hermes: Home::chosen(
                flags.hermes.hermes_home.as_deref(),
                flags.hermes.profile.as_deref(),
            ),
            observers,
        };
        Self {
            context,
            format: flags.format,
            flags,
        }
    }

    /// Gives a context whose runs are also shown as they go, if stderr is a terminal.
    pub fn with_progress(&self) -> Context {
        match ProgressLine::on_terminal() {
            Some(line) => self.context.observed_by(Arc::new(line)),
            None => self.context.clone(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Shows the closing words of a command that has printed results as they came. Under JSON they are only a note.
    pub fn conclude(&self, words: &str) {
        if self.is_json() {
            say(words);
        } else {
            print_or_warn(format!("\n{words}\n"));
        }
    }
}

fn config_file(flag: Option<&Path>) -> ConfigFile {
    match chosen_path(flag, "PROBE_RUNNER_CONFIG") {
        Some(path) => ConfigFile {
            path,
            is_chosen: true,
        },
        None => ConfigFile {
            path: usual_config_path(),
            is_chosen: false,
        },
    }
}

pub fn usual_config_path() -> PathBuf {
    xdg_folder("XDG_CONFIG_HOME", ".config").join("config.toml")
}

fn chosen_path(flag: Option<&Path>, variable: &str) -> Option<PathBuf> {
    if let Some(path) = flag {
        return Some(absolute(path));
    }
    let path = std::env::var_os(variable).filter(|path| !path.is_empty())?;
    Some(absolute(Path::new(&path)))
}

/// Writes a result to the file that the user named for it.
pub fn write_result(path: &Path, text: &str) -> Result<()> {
    files::write_output(&absolute(path), text.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}
