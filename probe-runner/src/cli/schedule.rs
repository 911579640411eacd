//! `schedule`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use maud::html;
use probes::{files, words};

use super::{Shared, absolute};
use crate::clock::{DAY, HOUR};
use crate::config::{Config, home, parse_limit};
use crate::output::{self, say, shell_line};
use crate::plan::Overrides;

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
    #[arg(long = "for", value_enum, value_name = "SCHEDULER", default_value = "cron")]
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

/// The probes that share an interval run as one command, and so alert in one message.
struct Entry {
    every: Duration,
    command: Vec<String>,
    cost: String,
}

impl Args {
    pub fn run(self, shared: &Shared) -> Result<u8> {
        let config = shared.load_config()?;
        let mut files = Vec::new();
        for entry in self.entries(&config, shared)? {
            let name = format!("probe-runner-{}", humantime::format_duration(entry.every)).replace(' ', "");
            match self.scheduler {
                Scheduler::Cron => files.push((format!("{name}.cron"), entry.crontab()?)),
                Scheduler::Launchd => files.push((format!("{name}.plist"), entry.launchd(&name))),
                Scheduler::Systemd => files
                    .extend([(format!("{name}.service"), entry.service()), (format!("{name}.timer"), entry.timer())]),
            }
        }
        let Some(folder) = self.out.as_deref().map(absolute) else {
            let is_one_text = files.len() == 1 || self.scheduler == Scheduler::Cron;
            let shown = |(name, text): &(String, String)| {
                if is_one_text { text.clone() } else { format!("# {name} (--out DIR writes these files)\n{text}\n") }
            };
            return output::print(files.iter().map(shown).collect::<String>()).map(|_| 0);
        };
        for (name, text) in &files {
            let path = folder.join(name);
            let write =
                std::fs::create_dir_all(&folder).and_then(|()| files::write_atomically(&path, text.as_bytes(), 0o644));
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
        for name in std::fs::read_dir(&folder)?.flatten().filter_map(|entry| entry.file_name().into_string().ok()) {
            if name.starts_with("probe-runner-") && files.iter().all(|(written, _)| *written != name) {
                say(format_args!(
                    "warning: {name} is from an earlier schedule; if it runs the same probes, unload and remove it"
                ));
            }
        }
        Ok(0)
    }

    fn entries(&self, config: &Config, shared: &Shared) -> Result<Vec<Entry>> {
        let probes = match (&self.names[..], &config.probes[..]) {
            ([], []) => vec![config.probe("large-context")?],
            ([], configured) => configured.to_vec(),
            (names, _) => names.iter().map(|name| config.probe(name)).collect::<Result<_>>()?,
        };
        let (mut planner, mut groups) =
            (shared.planner(config, Overrides::default())?, BTreeMap::<_, (Vec<String>, u64)>::new());
        for probe in &probes {
            let (plan, every) =
                (planner.plan(probe), self.every.or(probe.common.every.map(|every| every.0)).unwrap_or(HOUR));
            ensure!(every >= Duration::from_secs(1), "an interval must be a second or more");
            if probe.common.every.is_some_and(|own| every > own.0 * 2) {
                say(format_args!("warning: at this rate `status` will call {} overdue; change its `every`", plan.name));
            }
            let target = &plan.targets[0];
            target
                .work
                .as_ref()
                .err()
                .into_iter()
                .for_each(|mistake| say(format_args!("warning: {} cannot run yet: {}", plan.name, mistake.summary)));
            let (tokens, ceiling) =
                target.provider.as_ref().map_or((0, None), |provider| (provider.tokens(), provider.tokens_per_day));
            if ceiling.is_some_and(|ceiling| tokens * DAY.as_secs() / every.as_secs() > ceiling) {
                say(format_args!(
                    "warning: at this rate {} passes its provider's tokens_per_day, and some runs will be blocked",
                    plan.name
                ));
            }
            let group = groups.entry(every).or_default();
            group.0.push(plan.name);
            group.1 += tokens;
        }
        let base = invocation(config, shared, if self.on_change { "--on-change" } else { "--quiet" })?;
        let entry = |(every, (names, tokens)): (Duration, (Vec<String>, u64))| {
            let runs = 30 * DAY.as_secs() / every.as_secs();
            let spent = if tokens == 0 {
                "no tokens".to_owned()
            } else {
                format!("about {} tokens", words::count(tokens * runs))
            };
            Entry {
                every,
                command: [&base[..], &names].concat(),
                cost: format!("Every {}: {runs} runs and {spent} a month", words::duration(every)),
            }
        };
        Ok(groups.into_iter().map(entry).collect())
    }
}

/// This program, with every path that a scheduler's bare environment would not find by itself.
fn invocation(config: &Config, shared: &Shared, silence: &str) -> Result<Vec<String>> {
    let text = |path: PathBuf| {
        path.into_os_string()
            .into_string()
            .ok()
            .filter(|text| !text.contains(char::is_control))
            .context("a path holds a character that a scheduler cannot take")
    };
    let mut words = vec![text(std::env::current_exe()?)?, "run".into(), silence.into()];
    let hermes = std::env::var_os("HERMES_HOME")
        .map(|path| absolute(path.as_ref()))
        .filter(|_| shared.hermes.home().flags.is_empty());
    let state = Some(shared.state_folder()).filter(|folder| *folder != home().join(".local/state/probe-runner"));
    for (flag, path) in
        [("--config", config.exists.then(|| config.path.clone())), ("--state-dir", state), ("--hermes-home", hermes)]
    {
        words.extend(path.map(text).transpose()?.into_iter().flat_map(|path| [flag.to_owned(), path]));
    }
    Ok([words, shared.hermes.home().flags].concat())
}

impl Entry {
    fn crontab(&self) -> Result<String> {
        // Off the hour, when everybody else's jobs hit the same providers.
        let minute = 1 + probes::id::stable_hash(&self.command[self.command.len() - 1]) % 59;
        let when = match (self.every.as_secs() % 60, self.every.as_secs() / 60) {
            (0, 1) => "* * * * *".to_owned(),
            (0, 60) => format!("{minute} * * * *"),
            (0, 1440) => format!("{minute} 9 * * *"),
            (0, 10_080) => format!("{minute} 9 * * 1"),
            (0, minutes) if 60 % minutes == 0 => format!("*/{minutes} * * * *"),
            (0, minutes) if minutes % 60 == 0 && 1440 % minutes == 0 => format!("{minute} */{} * * *", minutes / 60),
            _ => bail!(
                "cron cannot run something every {}: choose a divisor of an hour or a day, or --for launchd or systemd",
                words::duration(self.every)
            ),
        };
        // To cron, a bare % ends the command.
        Ok(format!(
            "# {}\n{when} {}\n",
            self.cost,
            shell_line(self.command.iter().map(String::as_str)).replace('%', "\\%")
        ))
    }

    fn launchd(&self, label: &str) -> String {
        let string = |text: &str| html! { string { (text) } }.into_string();
        let arguments: String = self.command.iter().map(|word| format!("    {}\n", string(word))).collect();
        let log = string(&home().join("Library/Logs/probe-runner.log").to_string_lossy());
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {} -->
<plist version="1.0">
<dict>
  <key>Label</key>{}
  <key>ProgramArguments</key>
  <array>
{arguments}  </array>
  <key>StartInterval</key><integer>{}</integer>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#,
            self.cost,
            string(label),
            self.every.as_secs()
        )
    }

    fn service(&self) -> String {
        let quote =
            |word: &String| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"));
        // The colon turns off $ expansion.
        let command = self.command.iter().map(quote).collect::<Vec<_>>().join(" ").replacen('"', "\":", 1);
        format!(
            "# {}\n[Unit]\nDescription=probe-runner health probes\n\n[Service]\nType=oneshot\nExecStart={command}\nSuccessExitStatus=1\n",
            self.cost
        )
    }

    fn timer(&self) -> String {
        let seconds = self.every.as_secs();
        format!(
            "[Unit]\nDescription=probe-runner every {}\n\n[Timer]\nOnActiveSec=1min\nOnUnitActiveSec={seconds}s\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n",
            words::duration(self.every)
        )
    }
}
