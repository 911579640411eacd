//! Moving jobs from one provider to another, and back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use model::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warden::files;

use crate::Settings;
use crate::jobs::{self, CronJob};
use crate::providers::Route;

const FIELDS: [&str; 3] = ["provider", "model", "base_url"];
const BACKUPS: &str = "cron/probe-runner-backups";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    pub job: String,
    pub before: Value,
    pub after: Value,
}

#[derive(Default, Serialize)]
pub struct Migration {
    pub changes: Vec<Change>,
    pub not_moved: Vec<NotMoved>,
    /// For an undo, the file that it comes from.
    #[serde(skip)]
    undoes: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct NotMoved {
    pub job: String,
    pub why: String,
}

fn pin_of(job: &CronJob) -> Value {
    FIELDS
        .iter()
        .map(|field| (*field, job.fields[field].clone()))
        .collect()
}

impl Migration {
    /// The base URL is cleared, so that each job follows the new provider's own and none keeps the old one's.
    pub fn plan(
        settings: &Settings,
        jobs: &[&CronJob],
        from: &str,
        to: &str,
        model: &str,
        pin: bool,
    ) -> Self {
        let (mut migration, from) = (Self::default(), settings.canonical(from));
        let after = json!({ "provider": to, "model": model, "base_url": null });
        for job in jobs {
            let route = settings.route_of(job);
            let at_address = route
                .base_url
                .as_deref()
                .and_then(|address| settings.custom_at(address));
            let provider = route
                .provider
                .as_deref()
                .map(|name| settings.canonical(name));
            let provider = at_address
                .filter(|_| provider.as_deref().is_none_or(|name| name == "custom"))
                .or(provider)
                .unwrap_or("no provider".into());
            let why = match Route::of(&job.fields).provider {
                _ if job.is_script() => "a script job uses no model".to_owned(),
                _ if pin_of(job) == after => "already there".to_owned(),
                _ if provider != from => format!("it uses {provider}"),
                None if !pin => "not pinned: it follows config.yaml (--pin moves it)".to_owned(),
                _ => {
                    migration.changes.push(Change {
                        id: job.id.clone(),
                        job: job.name.clone(),
                        before: pin_of(job),
                        after: after.clone(),
                    });
                    continue;
                }
            };
            migration.not_moved.push(NotMoved {
                job: job.name.clone(),
                why,
            });
        }
        migration
    }

    /// The reverse of the last migration, for the jobs that nobody has moved since.
    pub fn undo(settings: &Settings, jobs: &[CronJob]) -> Result<Self> {
        let path = saved(settings, &["undo"])
            .pop()
            .context("there is no migration to undo")?;
        let mut migration = Self::default();
        for Change {
            id,
            job,
            before,
            after,
        } in read_changes(&path)?
        {
            match jobs.iter().find(|job| job.id == id).map(pin_of) {
                Some(now) if now == after => migration.changes.push(Change {
                    id,
                    job,
                    before: after,
                    after: before,
                }),
                Some(_) => migration.not_moved.push(NotMoved {
                    job,
                    why: "it was changed again since".into(),
                }),
                None => migration.not_moved.push(NotMoved {
                    job,
                    why: "it no longer exists".into(),
                }),
            }
        }
        Ok(Self {
            undoes: Some(path),
            ..migration
        })
    }

    /// Backs up, writes and reads back. Returns the backup.
    pub fn apply(&self, settings: &Settings) -> Result<PathBuf> {
        let backup = settings
            .folder
            .join(BACKUPS)
            .join(format!("{}.jobs.json", warden::id::new()));
        let record = backup.with_extension(if self.undoes.is_some() {
            "restored"
        } else {
            "undo"
        });
        let all_are = |jobs: Vec<CronJob>, side: fn(&Change) -> &Value| {
            self.changes.iter().all(|change| {
                jobs.iter()
                    .any(|job| job.id == change.id && pin_of(job) == *side(change))
            })
        };
        jobs::edit(settings, |document| {
            ensure!(
                all_are(document.jobs(), |change| &change.before),
                "a job changed after the plan was made; nothing was written, so run this again"
            );
            let save = || {
                std::fs::create_dir_all(settings.folder.join(BACKUPS))?;
                files::write_atomically(&backup, document.text.as_bytes(), 0o600)?;
                files::write_atomically(&record, &serde_json::to_vec_pretty(&self.changes)?, 0o600)
            };
            save().with_context(|| {
                format!(
                    "cannot back up to {}; nothing was changed",
                    backup.display()
                )
            })?;
            self.changes.iter().for_each(|change| {
                FIELDS
                    .iter()
                    .for_each(|field| document.set(&change.id, field, change.after[field].clone()))
            });
            Ok(())
        })
        // Or it would hide the migration before it from the next undo.
        .inspect_err(|_| _ = std::fs::remove_file(&record))?;
        ensure!(
            all_are(jobs::read_folder(&settings.folder)?, |change| &change.after),
            "jobs.json does not hold what we wrote: something overwrote it without the lock"
        );
        self.undoes
            .iter()
            .try_for_each(|path| std::fs::rename(path, path.with_extension("undone")))?;
        Ok(backup)
    }
}

/// Every change that we have made, with its time, oldest first.
pub fn history(settings: &Settings) -> Vec<(Millis, Change)> {
    let dated = |path: PathBuf| {
        let at = jiff::Timestamp::try_from(path.metadata().ok()?.modified().ok()?)
            .ok()?
            .as_millisecond();
        Some(
            read_changes(&path)
                .ok()?
                .into_iter()
                .map(move |change| (at, change)),
        )
    };
    saved(settings, &["undo", "undone", "restored"])
        .into_iter()
        .filter_map(dated)
        .flatten()
        .collect()
}

/// Oldest first.
fn saved(settings: &Settings, extensions: &[&str]) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(settings.folder.join(BACKUPS))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut paths: Vec<_> = paths
        .filter(|path| {
            extensions
                .iter()
                .any(|wanted| path.extension().is_some_and(|own| own == *wanted))
        })
        .collect();
    paths.sort();
    paths
}

fn read_changes(path: &Path) -> Result<Vec<Change>> {
    let read = || {
        anyhow::Ok(serde_json::from_str(&files::read_regular_text(
            path,
            64 * files::MIB,
        )?)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
