//! A scheduler or an agent runs our own program, with every path that its bare environment would not find by itself.

use std::env;
use std::path::Path;

use anyhow::{Context as _, Result};
use engine::config::Config;
use engine::context::Context;
use engine::workflows::schedule::{Entry, EntryProbes};
use warden::environment::{absolute, home};

use crate::output::schedule::{ScheduledCommand, one_word};

/// Every entry's command starts with these words.
pub struct OwnCommand(Vec<String>);

impl OwnCommand {
    /// `arguments` are our command and its first options.
    pub fn new(context: &Context, config: &Config, arguments: &[&str]) -> Result<Self> {
        let program = as_word(&env::current_exe()?)?;
        let mut command = Self(vec![program]);
        command
            .0
            .extend(arguments.iter().map(|&word| word.to_owned()));
        if config.exists {
            command.add_path("--config", &config.path)?;
        }
        if context.state_folder != home().join(".local/state/probe-runner") {
            command.add_path("--state-dir", &context.state_folder)?;
        }
        let hermes_flags = &context.hermes.flags;
        let names_hermes_home = hermes_flags.iter().any(|flag| flag == "--hermes-home");
        if !names_hermes_home && let Some(path) = env::var_os("HERMES_HOME") {
            command.add_path("--hermes-home", &absolute(path.as_ref()))?;
        }
        command.0.extend_from_slice(hermes_flags);
        Ok(command)
    }

    /// The user may switch Hermes to another profile, and this one's jobs would then be left alone.
    pub fn keeping_to_profile(mut self, context: &Context) -> Self {
        if let Some(profile) = context.hermes.active_profile() {
            self.0.extend(["--profile".to_owned(), profile]);
        }
        self
    }

    pub fn into_words(self) -> Vec<String> {
        self.0
    }

    pub fn for_entry<'a>(&self, entry: &'a Entry) -> ScheduledCommand<'a> {
        let names = match &entry.probes {
            EntryProbes::Named(names) | EntryProbes::NamedWhenDue(names) => names.as_slice(),
            EntryProbes::All | EntryProbes::Due { .. } | EntryProbes::OfHeal => &[],
        };
        ScheduledCommand {
            entry,
            program_and_options: [self.0.clone(), selection_options(entry)].concat(),
            names,
        }
    }

    fn add_path(&mut self, flag: &str, path: &Path) -> Result<()> {
        self.0.push(flag.to_owned());
        self.0.push(as_word(path)?);
        Ok(())
    }
}

fn selection_options(entry: &Entry) -> Vec<String> {
    let mut when_due = vec!["--every".to_owned(), one_word(entry.every)];
    match &entry.probes {
        EntryProbes::Named(_) | EntryProbes::OfHeal => Vec::new(),
        EntryProbes::All => vec!["--all".to_owned()],
        EntryProbes::Due { among } if among.len() > 1 => {
            let intervals: Vec<_> = among.iter().copied().map(one_word).collect();
            when_due.extend(["--among".to_owned(), intervals.join(",")]);
            when_due
        }
        EntryProbes::Due { .. } | EntryProbes::NamedWhenDue(_) => when_due,
    }
}

fn as_word(path: &Path) -> Result<String> {
    let word = path
        .to_str()
        .filter(|text| !text.contains(char::is_control));
    let word = word.context("a path holds a character that a scheduler cannot take")?;
    Ok(word.to_owned())
}
