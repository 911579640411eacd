//! `check --cron` runs this same command again with only what cron provides, and compares the two.

use std::collections::HashSet;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use model::checklist::CheckLine;
use model::reason::Status;
use serde::Deserialize;
use warden::environment::home;
use warden::sys;

use crate::cli::invocation::{Invocation, usual_config_path};

const CRON_PATH: &str = "/usr/bin:/bin";

#[derive(Deserialize)]
struct Checklist {
    checks: Vec<CheckLine>,
}

pub fn differences(here: &[CheckLine], invocation: &Invocation) -> Result<Vec<CheckLine>> {
    let here: HashSet<_> = here
        .iter()
        .map(|line| (&line.check, &line.detail))
        .collect();
    let mut lines = Vec::new();
    for line in check_as_cron_would(invocation)? {
        if !here.contains(&(&line.check, &line.detail)) {
            lines.push(as_difference(line));
        }
    }
    let is_the_same = lines.is_empty();
    lines.extend(note_on_finding_the_file(invocation));
    if is_the_same {
        let detail =
            format!("programs, keys, proxies and Docker are the same with PATH={CRON_PATH}");
        lines.push(CheckLine::new(Status::Ok, "under cron", detail));
    }
    Ok(lines)
}

fn check_as_cron_would(invocation: &Invocation) -> Result<Vec<CheckLine>> {
    let context = &invocation.context;
    let mut command = Command::new(sys::own_executable()?);
    command
        .env_clear()
        .env("HOME", home())
        .env("PATH", CRON_PATH)
        .env("SHELL", "/bin/sh")
        .stdin(Stdio::null())
        .args(["check", "--format", "json", "--config"])
        .arg(&context.config_file.path)
        .args(&context.hermes.flags);
    if invocation.flags.state_dir.is_some() {
        command.arg("--state-dir").arg(&context.state_folder);
    }
    let output = command.output()?;
    let checklist: Checklist = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("under cron: {}", String::from_utf8_lossy(&output.stderr)))?;
    Ok(checklist.checks)
}

/// Any difference deserves a warning, even if the line holds there too.
fn as_difference(line: CheckLine) -> CheckLine {
    CheckLine {
        check: format!("under cron, {}", line.check),
        status: line.status.max(Some(Status::Degraded)),
        ..line
    }
}

/// Gives a note if a variable that cron lacks chose the configuration.
fn note_on_finding_the_file(invocation: &Invocation) -> Option<CheckLine> {
    let path = &invocation.context.config_file.path;
    let where_cron_looks = home().join(".config/probe-runner/config.toml");
    if invocation.flags.config.is_some() || *path == where_cron_looks {
        return None;
    }
    let variable = if *path == usual_config_path() {
        "XDG_CONFIG_HOME"
    } else {
        "PROBE_RUNNER_CONFIG"
    };
    let advice = "Pass --config in the crontab, as `probe-runner schedule` does.";
    let detail = format!("{variable} is not set there. {advice}");
    Some(CheckLine::note("under cron, configuration", detail))
}
