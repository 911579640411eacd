//! `schedule`.

mod calendar;
mod entry;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use engine::config::{Config, Probe};
use engine::plan::Plan;
use model::policy::schedule::{self, USUAL_INTERVAL};
use model::text::escape::shell_line;
use model::text::human;
use model::time::{DAY, HOUR};
use model::values::parse_limit;
use probes::resolve::Overrides;
use warden::environment::{absolute, home};
use warden::files;

use self::calendar::Calendar;
use self::entry::Entry;
use crate::cli::invocation::Invocation;
use crate::output::{self, say};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner schedule
  probe-runner schedule large-context --every 30m --for launchd --out ~/Library/LaunchAgents
  probe-runner schedule --for systemd --out ~/.config/systemd/user")]
pub struct Args {
    /// Probes to schedule [default: the configured ones, else large-context]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Which scheduler
    #[arg(
        long = "for",
        value_enum,
        value_name = "SCHEDULER",
        default_value = "cron"
    )]
    scheduler: Scheduler,
    /// How often [default: each probe's `every`, else 1h]
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    every: Option<Duration>,
    /// Print only alerts and recoveries, instead of every result that is not ok
    #[arg(long)]
    on_change: bool,
    /// Write the files to this folder instead of printing them
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scheduler {
    #[value(alias = "crontab")]
    Cron,
    Launchd,
    Systemd,
}

/// The probes of one entry.
#[derive(Default)]
struct Group {
    names: Vec<String>,
    monthly_tokens: u64,
    /// Some of them run less often than the entry does.
    has_rarer: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_config()?;
        let mut files = Vec::new();
        for entry in self.entries(&config, invocation)? {
            let name = format!("probe-runner-{}", one_word(entry.every));
            match self.scheduler {
                Scheduler::Cron => files.push((format!("{name}.cron"), entry.crontab()?)),
                Scheduler::Launchd => files.push((format!("{name}.plist"), entry.launchd(&name)?)),
                Scheduler::Systemd => files.extend([
                    (format!("{name}.service"), entry.service()),
                    (format!("{name}.timer"), entry.timer()?),
                ]),
            }
        }
        let Some(folder) = self.out.as_deref().map(absolute) else {
            let is_one_text = files.len() == 1 || self.scheduler == Scheduler::Cron;
            let shown = |(name, text): &(String, String)| {
                if is_one_text {
                    text.clone()
                } else {
                    format!("# {name} (--out DIR writes these files)\n{text}\n")
                }
            };
            return output::print(files.iter().map(shown).collect::<String>()).map(|_| 0);
        };
        for (name, text) in &files {
            let path = folder.join(name);
            let write = std::fs::create_dir_all(&folder)
                .and_then(|()| files::write_atomically(&path, text.as_bytes(), 0o644));
            write.with_context(|| format!("cannot write {}", path.display()))?;
            let next = match self.scheduler {
                Scheduler::Launchd => format!(
                    "; load it with: launchctl bootstrap gui/$(id -u) {}",
                    shell_line([&*path.to_string_lossy()])
                ),
                Scheduler::Systemd if name.ends_with("timer") => {
                    format!("; start it with: systemctl --user enable --now {name}")
                }
                _ => String::new(),
            };
            say(format_args!("wrote {}{next}", path.display()));
        }
        for name in std::fs::read_dir(&folder)?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
        {
            if name.starts_with("probe-runner-")
                && files.iter().all(|(written, _)| *written != name)
            {
                say(format_args!(
                    "warning: {name} is from an earlier schedule; if it runs the same probes, unload and remove it"
                ));
            }
        }
        Ok(0)
    }

    fn entries(&self, config: &Config, invocation: &Invocation) -> Result<Vec<Entry>> {
        let probes = match (&self.names[..], &config.probes[..]) {
            ([], []) => vec![config.probe("large-context")?],
            ([], configured) => configured.to_vec(),
            (names, _) => names
                .iter()
                .map(|name| config.probe(name))
                .collect::<Result<_, _>>()?,
        };
        let interval = |probe: &Probe| {
            self.every
                .or(probe.shared.every.map(|every| every.0))
                .unwrap_or(USUAL_INTERVAL)
        };
        let lines: BTreeSet<_> = probes
            .iter()
            .map(|probe| self.line_interval(interval(probe)))
            .collect();
        let lines: Vec<_> = lines.into_iter().collect();
        let mut planner = invocation.context.planner(config, Overrides::default())?;
        let mut groups = BTreeMap::<Duration, Group>::new();
        for probe in &probes {
            let plan = planner.plan(probe, engine::plan::Purpose::Monitor);
            let every = interval(probe);
            ensure!(
                every >= Duration::from_secs(1),
                "an interval must be a second or more"
            );
            warn_of_trouble(probe, &plan, every);
            let line = schedule::line_for(every, &lines).unwrap_or(every);
            let tokens = plan.recipe.targets[0]
                .provider
                .as_ref()
                .map_or(0, |provider| provider.expected_tokens());
            let group = groups.entry(line).or_default();
            group.names.push(plan.name);
            group.monthly_tokens += tokens * monthly_runs(every);
            group.has_rarer |= every > line;
        }
        let base = command_line(
            config,
            invocation,
            if self.on_change {
                "--on-change"
            } else {
                "--quiet"
            },
        )?;
        let is_by_name = !self.names.is_empty() || config.probes.is_empty();
        let entry = |(every, group): (Duration, Group)| {
            let mut command = base.clone();
            if group.has_rarer || (!is_by_name && self.every.is_none()) {
                command.extend(["--every".to_owned(), one_word(every)]);
            } else if !is_by_name {
                command.push("--all".to_owned());
            }
            if !is_by_name && lines.len() > 1 {
                command.extend([
                    "--among".to_owned(),
                    lines
                        .iter()
                        .copied()
                        .map(one_word)
                        .collect::<Vec<_>>()
                        .join(","),
                ]);
            }
            let spent = match group.monthly_tokens {
                0 => "no tokens".to_owned(),
                tokens => format!("about {} tokens", human::count(tokens)),
            };
            Entry {
                every,
                minute: 1 + warden::id::stable_hash(&group.names[group.names.len() - 1]) % 59,
                command,
                names: if is_by_name { group.names } else { Vec::new() },
                cost: format!(
                    "Every {}: {} runs and {spent} a month",
                    human::duration(every),
                    monthly_runs(every)
                ),
            }
        };
        Ok(groups.into_iter().map(entry).collect())
    }

    /// A long interval that no calendar has is kept by a line that runs more often, and skips turns.
    fn line_interval(&self, every: Duration) -> Duration {
        let can_skip_turns = self.every.is_none() && every > HOUR;
        if can_skip_turns {
            Calendar::longest_within(every).unwrap_or(every)
        } else {
            every
        }
    }
}

fn warn_of_trouble(probe: &Probe, plan: &Plan, every: Duration) {
    let name = &plan.name;
    let target = &plan.recipe.targets[0];
    if probe.shared.every.is_some_and(|own| every > own.0 * 2) {
        say(format_args!(
            "warning: at this rate `status` will call {name} overdue; change its `every`"
        ));
    }
    if let Err(mistake) = &target.work {
        say(format_args!(
            "warning: {name} cannot run yet: {}",
            mistake.summary
        ));
    }
    if let Some(provider) = &target.provider
        && provider.tokens_per_day.is_some_and(|ceiling| {
            provider.expected_tokens() * DAY.as_secs() / every.as_secs() > ceiling
        })
    {
        say(format_args!(
            "warning: at this rate {name} passes its provider's tokens_per_day, and some runs will be blocked"
        ));
    }
}

fn monthly_runs(every: Duration) -> u64 {
    30 * DAY.as_secs() / every.as_secs()
}

fn one_word(interval: Duration) -> String {
    humantime::format_duration(interval)
        .to_string()
        .replace(' ', "")
}

/// This program, with every path that a scheduler's bare environment would not find by itself.
fn command_line(config: &Config, invocation: &Invocation, silence: &str) -> Result<Vec<String>> {
    let text = |path: PathBuf| {
        path.into_os_string()
            .into_string()
            .ok()
            .filter(|text| !text.contains(char::is_control))
            .context("a path holds a character that a scheduler cannot take")
    };
    let mut words = vec![
        text(std::env::current_exe()?)?,
        "run".into(),
        silence.into(),
    ];
    let hermes = std::env::var_os("HERMES_HOME")
        .map(|path| absolute(path.as_ref()))
        .filter(|_| {
            !invocation
                .context
                .hermes
                .clone()
                .flags
                .iter()
                .any(|flag| flag == "--hermes-home")
        });
    let state = Some(invocation.context.state_folder.clone())
        .filter(|folder| *folder != home().join(".local/state/probe-runner"));
    for (flag, path) in [
        ("--config", config.exists.then(|| config.path.clone())),
        ("--state-dir", state),
        ("--hermes-home", hermes),
    ] {
        words.extend(
            path.map(text)
                .transpose()?
                .into_iter()
                .flat_map(|path| [flag.to_owned(), path]),
        );
    }
    Ok([words, invocation.context.hermes.clone().flags].concat())
}
