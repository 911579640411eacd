//! Each scheduler has its own files for an entry, which are printed or written to a folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use model::text::escape::shell_line;
use warden::environment::home;
use warden::files;

use crate::output::say;

use crate::output::schedule::guard::{self, GuardService};
use crate::output::schedule::{HEAL_LABEL, ScheduledCommand, cron, launchd, systemd};

const READABLE_BY_ALL: u32 = 0o644;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Scheduler {
    #[value(alias = "crontab")]
    Cron,
    Launchd,
    Systemd,
}

pub struct SchedulerFile {
    name: String,
    kind: FileKind,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    Crontab,
    PropertyList,
    /// A timer starts this one.
    Service,
    LastingService,
    Timer,
}

fn launchd_log() -> PathBuf {
    home().join("Library/Logs/probe-runner.log")
}

impl Scheduler {
    pub fn file_for_guard(self, service: &GuardService) -> Result<SchedulerFile> {
        let (kind, text) = match self {
            Self::Cron => {
                bail!("cron cannot keep the guard running: add --for launchd or --for systemd")
            }
            Self::Launchd => (
                FileKind::PropertyList,
                service.property_list(&launchd_log()),
            ),
            Self::Systemd => (FileKind::LastingService, service.service()),
        };
        let name = format!("{}.{}", guard::LABEL, kind.extension());
        Ok(SchedulerFile { name, kind, text })
    }

    pub fn files_for(self, command: &ScheduledCommand) -> Result<Vec<SchedulerFile>> {
        let file = |kind: FileKind, text| SchedulerFile {
            name: format!("{}.{}", command.label(), kind.extension()),
            kind,
            text,
        };
        Ok(match self {
            Self::Cron => vec![file(FileKind::Crontab, cron::crontab(command)?)],
            Self::Launchd => {
                let text = launchd::property_list(command, &launchd_log())?;
                vec![file(FileKind::PropertyList, text)]
            }
            Self::Systemd => vec![
                file(FileKind::Service, systemd::service(command)),
                file(FileKind::Timer, systemd::timer(command)?),
            ],
        })
    }
}

impl FileKind {
    fn extension(self) -> &'static str {
        match self {
            Self::Crontab => "cron",
            Self::PropertyList => "plist",
            Self::Service | Self::LastingService => "service",
            Self::Timer => "timer",
        }
    }
}

/// A lone file, or a crontab, can be piped to where it belongs. Other files need their names above them.
pub fn as_one_text(files: &[SchedulerFile]) -> String {
    let shown = |SchedulerFile { name, kind, text }: &SchedulerFile| {
        if files.len() == 1 || *kind == FileKind::Crontab {
            text.clone()
        } else {
            format!("# {name} (--out DIR writes these files)\n{text}\n")
        }
    };
    files.iter().map(shown).collect()
}

pub fn write_all(files: &[SchedulerFile], folder: &Path) -> Result<()> {
    for file in files {
        let path = folder.join(&file.name);
        fs::create_dir_all(folder)
            .and_then(|()| files::write_atomically(&path, file.text.as_bytes(), READABLE_BY_ALL))
            .with_context(|| format!("cannot write {}", path.display()))?;
        say(format_args!(
            "wrote {}{}",
            path.display(),
            next_step(file, &path)
        ));
    }
    warn_of_earlier_files(files, folder)
}

fn next_step(file: &SchedulerFile, path: &Path) -> String {
    match file.kind {
        FileKind::PropertyList => {
            let path = shell_line([&*path.to_string_lossy()]);
            format!("; load it with: launchctl bootstrap gui/$(id -u) {path}")
        }
        FileKind::Timer | FileKind::LastingService => format!(
            "; start it with: systemctl --user enable --now {}",
            file.name
        ),
        FileKind::Crontab | FileKind::Service => String::new(),
    }
}

fn warn_of_earlier_files(written: &[SchedulerFile], folder: &Path) -> Result<()> {
    // The guard and `heal` are each scheduled apart from the probes, and replace none.
    let is_apart = |name: &str| name.starts_with(guard::LABEL) || name.starts_with(HEAL_LABEL);
    if written.iter().any(|file| is_apart(&file.name)) {
        return Ok(());
    }
    for entry in fs::read_dir(folder)?.flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_current = written.iter().any(|file| file.name == name);
        if name.starts_with("probe-runner-") && !is_apart(&name) && !is_current {
            say(format_args!(
                "warning: {name} is from an earlier schedule; if it runs the same probes, unload and remove it"
            ));
        }
    }
    Ok(())
}
