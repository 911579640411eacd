//! `check`, and `run --dry-run`, which describe plans without running them.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use engine::breakers::Circuit;
use engine::notify::Notifier;
use engine::plan::{Plan, Purpose};
use engine::planner::Planner;
use engine::session::{Setup, supervise};
use engine::workflows::checklist::{mistake_lines, notification_lines};
use model::checklist::CheckLine;
use model::finding::Failure;
use model::reason::Status;
use model::recipe::Target;
use model::text::escape::plain;
use model::text::human;
use probes::resolve::Overrides;
use probes::task::require_file;
use probes::work::Work;
use serde_json::json;
use warden::environment::xdg_folder;
use warden::sys;

use crate::cli::invocation::Invocation;
use crate::output::{self, checklist};

const CONCLUSIONS: [&str; 2] = ["The set-up is valid.", "The set-up needs attention."];
const CRON_PATH: &str = "/usr/bin:/bin";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner check
  probe-runner check --cron
  probe-runner check --notify")]
pub struct Args {
    /// Show what would differ in cron's bare environment
    #[arg(long)]
    cron: bool,
    /// Send a test to each [[notify]]
    #[arg(long)]
    notify: bool,
}

type Facts = Vec<(&'static str, String)>;

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.read_config();
        ensure!(
            config.exists,
            "there is no configuration at {}; `probe-runner init` writes one",
            config.path.display()
        );
        let mut planner = Planner::new(
            &config,
            invocation.context.hermes.clone(),
            Overrides::default(),
            None,
        );
        let mut lines = mistake_lines(&config.mistakes);
        lines.extend(mistake_lines(
            planner.resolver.variables().failure.as_slice(),
        ));
        if !lines.is_empty() {
            return Ok(checklist::show(&lines, CONCLUSIONS, invocation.format)?.exit_code());
        }
        ensure!(
            !self.notify || !config.notify.is_empty(),
            "there is no [[notify]] {}",
            config.searched()
        );
        let counts = format!(
            "{}, {}",
            human::plural(config.probes.len(), "probe"),
            human::plural(config.jobs.len(), "job")
        );
        lines.push(CheckLine::check(
            true,
            "configuration",
            format!("{} ({counts})", config.path.display()),
        ));
        lines.push(state_line(&invocation.context.state_folder));
        lines.extend(
            require_file("env_file", planner.resolver.variables().file.as_deref())
                .err()
                .map(|missing| {
                    CheckLine::new(Status::Unknown, "variables", missing.summary.clone())
                }),
        );
        lines.extend(
            planner
                .plan_all(&config.probes, Purpose::Gate)
                .iter()
                .map(probe_line),
        );
        let needs = config
            .jobs
            .values()
            .flat_map(|job| &job.needs)
            .map(|need| need.get_ref());
        lines.extend(
            planner
                .plan_gates(needs.filter(|need| !config.defines(need)))?
                .iter()
                .map(probe_line),
        );
        for (name, breaker) in config
            .jobs
            .iter()
            .filter_map(|(name, job)| Some((name, job.breaker.as_ref()?)))
        {
            lines.extend(Circuit::of_job(name, breaker, &config).err().map(|error| {
                CheckLine::new(Status::Unknown, format!("job {name}"), error.to_string())
            }));
        }
        let notifier = Notifier::prepare(
            &mut planner,
            &config
                .probes
                .iter()
                .map(|probe| &probe.name)
                .chain(config.jobs.keys())
                .cloned()
                .collect::<Vec<_>>(),
        );
        lines.extend(notification_lines(&notifier));
        lines
            .iter_mut()
            .for_each(|line| line.detail = planner.resolver.redactor.text(&line.detail));
        if self.cron {
            lines.extend(differences_under_cron(&lines, invocation)?);
        }
        if self.notify {
            supervise(
                &invocation.context,
                &mut planner,
                Setup::unrecorded(),
                async |supervisor| {
                    for channel in &notifier.channels {
                        let sent = supervisor.send_test(channel).await;
                        lines.push(CheckLine::check(
                            sent.is_ok(),
                            format!("test to {}", channel.label),
                            sent.err()
                                .map(|why| why.to_string())
                                .unwrap_or("delivered".into()),
                        ));
                    }
                },
            )?;
        }
        Ok(checklist::show(&lines, CONCLUSIONS, invocation.format)?.exit_code())
    }
}

fn state_line(folder: &Path) -> CheckLine {
    let nearest = folder.ancestors().find(|path| path.exists());
    match nearest.filter(|path| {
        path.is_dir() && nix::unistd::access(*path, nix::unistd::AccessFlags::W_OK).is_ok()
    }) {
        Some(_) => CheckLine::check(true, "state folder", folder.display().to_string()),
        None => CheckLine::new(
            Status::Unknown,
            "state folder",
            format!("{} cannot be written", folder.display()),
        ),
    }
}

fn probe_line(plan: &Plan) -> CheckLine {
    let described: Vec<_> = plan.recipe.targets.iter().map(describe).collect();
    let facts = described
        .iter()
        .flat_map(|(facts, _)| facts)
        .map(|(name, value)| format!("{name} {value}"));
    match described.iter().find_map(|(_, mistake)| mistake.as_ref()) {
        Some(mistake) => CheckLine::new(
            Status::Unknown,
            format!("probe {}", plan.name),
            &mistake.summary,
        )
        .advise(mistake.advice.as_ref()),
        None if let Some(doubt) = &plan.recipe.doubt => {
            CheckLine::new(Status::Degraded, format!("probe {}", plan.name), doubt)
        }
        None => CheckLine::check(
            true,
            format!("probe {}", plan.name),
            [plan.rules.kind.to_string()]
                .into_iter()
                .chain(facts)
                .collect::<Vec<_>>()
                .join(", "),
        ),
    }
}

/// Runs this same check with what cron provides, and compares.
fn differences_under_cron(here: &[CheckLine], invocation: &Invocation) -> Result<Vec<CheckLine>> {
    let path = invocation.context.config_file.path.clone();
    let mut bare = Command::new(sys::own_executable()?);
    bare.env_clear()
        .env("HOME", warden::environment::home())
        .env("PATH", CRON_PATH)
        .env("SHELL", "/bin/sh")
        .stdin(Stdio::null());
    bare.args(["check", "--format", "json", "--config"])
        .arg(&path)
        .args(invocation.context.hermes.clone().flags);
    let output = bare
        .args(invocation.flags.state_dir.iter().flat_map(|_| {
            [
                "--state-dir".into(),
                invocation.context.state_folder.clone(),
            ]
        }))
        .output()?;
    let mut report: serde_json::Value = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("under cron: {}", String::from_utf8_lossy(&output.stderr)))?;
    let there: Vec<CheckLine> = serde_json::from_value(report["checks"].take())?;
    let here: std::collections::HashSet<_> = here
        .iter()
        .map(|line| (&line.check, &line.detail))
        .collect();
    let differs = there
        .into_iter()
        .filter(|line| !here.contains(&(&line.check, &line.detail)));
    let mut lines: Vec<_> = differs
        .map(|line| CheckLine {
            check: format!("under cron, {}", line.check),
            status: line.status.max(Some(Status::Degraded)),
            ..line
        })
        .collect();
    if invocation.flags.config.is_none()
        && path != warden::environment::home().join(".config/probe-runner/config.toml")
    {
        let advice = "Pass --config in the crontab, as `probe-runner schedule` does.";
        let variable = if path.starts_with(xdg_folder("XDG_CONFIG_HOME", ".config")) {
            "XDG_CONFIG_HOME"
        } else {
            "PROBE_RUNNER_CONFIG"
        };
        lines.push(CheckLine::note(
            "under cron, configuration",
            format!("{variable} is not set there. {advice}"),
        ));
    }
    let is_same = lines.iter().all(|line| line.status.is_none());
    lines.extend(is_same.then(|| {
        CheckLine::check(
            true,
            "under cron",
            format!("programs, keys, proxies and Docker are the same with PATH={CRON_PATH}"),
        )
    }));
    Ok(lines)
}

pub fn dry_run(plans: &[Plan], planner: &Planner, invocation: &Invocation) -> Result<u8> {
    let (mut text, mut status, store) = (
        String::new(),
        Status::Ok,
        invocation.context.store(planner.config).without_recording(),
    );
    for plan in plans {
        for (index, target) in plan.recipe.targets.iter().enumerate() {
            let (mut facts, mistake) = describe(target);
            let mistake = mistake.or_else(|| {
                let provider = target.provider.as_ref()?;
                provider.tokens_per_day?;
                engine::attempts::over_ceiling(provider, store.tokens_spent(&provider.name))
            });
            facts.extend(target.provider.iter().flat_map(|provider| {
                let ceiling = provider.tokens_per_day.map_or("none".into(), human::count);
                [
                    (
                        "tokens",
                        format!(
                            "about {} ({} chars)",
                            provider.expected_tokens(),
                            plan.recipe.prompt_chars.unwrap_or_default()
                        ),
                    ),
                    ("tokens_per_day", ceiling),
                ]
            }));
            facts.extend(
                [("timeout", human::duration(plan.recipe.limits.timeout))]
                    .into_iter()
                    .chain(
                        plan.recipe
                            .limits
                            .attempt_timeout
                            .map(|limit| ("attempt_timeout", human::duration(limit))),
                    ),
            );
            facts.push(("retries", plan.recipe.limits.retries.to_string()));
            facts.extend(plan.recipe.note.clone().map(|note| ("note", note)));
            if let Some(mistake) = mistake {
                status = Status::Unknown;
                facts.extend(
                    [("error", mistake.summary.clone())]
                        .into_iter()
                        .chain(mistake.advice.clone().map(|advice| ("advice", advice))),
                );
            }
            facts
                .iter_mut()
                .for_each(|(_, value)| *value = planner.resolver.redactor.text(value));
            if invocation.is_json() {
                let mut line =
                    json!({ "probe": plan.name, "kind": plan.rules.kind, "fallback": index > 0 });
                facts
                    .into_iter()
                    .for_each(|(name, value)| line[name] = value.into());
                text += &format!("{line}\n");
            } else {
                text += &format!(
                    "{} ({}{}), not run\n",
                    plain(&plan.name),
                    plan.rules.kind,
                    if index > 0 { ", fallback" } else { "" }
                );
                facts.iter().for_each(|(name, value)| {
                    text += &format!("  {name:<16} {}\n", model::text::escape::plain_lines(value))
                });
            }
        }
    }
    output::print(text).map(|_| status.exit_code())
}

fn describe(target: &Target<Work>) -> (Facts, Option<Failure>) {
    let mut facts = target
        .provider
        .as_ref()
        .map(|provider| provider.facts.clone())
        .unwrap_or_default();
    let more = target
        .work
        .as_ref()
        .map_err(Clone::clone)
        .and_then(Work::facts);
    let mistake = more.map(|more| facts.extend(more)).err();
    (facts, mistake)
}
