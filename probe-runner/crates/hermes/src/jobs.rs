//! `cron/jobs.json`: reading it, and changing it under Hermes's own lock.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use model::text::suggest::did_you_mean;
use model::time::Millis;
use serde_json::Value;
use warden::{clock, files};

use crate::settings::text;
use crate::{Home, Settings};

const FILE: &str = "cron/jobs.json";
/// Hermes holds its lock for milliseconds.
const LOCK_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct CronJob {
    pub id: String,
    pub name: String,
    pub fields: Value,
}

impl CronJob {
    fn of(fields: &Value) -> Option<Self> {
        let id = text(&fields["id"]).or(text(&fields["job_id"]))?;
        Some(Self {
            name: text(&fields["name"]).unwrap_or(id.clone()),
            id,
            fields: fields.clone(),
        })
    }

    pub fn is_script(&self) -> bool {
        self.fields["no_agent"] == true
    }

    pub fn is_paused(&self) -> bool {
        self.fields["enabled"] == false || self.fields["state"] == "paused"
    }

    /// Hermes deletes such a job when it reaches its count, and a re-run counts.
    pub fn is_repeat_limited(&self) -> bool {
        self.fields["repeat"]["times"]
            .as_i64()
            .is_some_and(|times| times > 0)
            || self.fields["schedule"]["kind"] == "once"
    }

    pub fn time(&self, field: &str) -> Option<Millis> {
        clock::parse(self.fields[field].as_str()?)
    }
}

pub fn read(home: &Home) -> Result<Vec<CronJob>> {
    read_folder(&home.folder()?)
}

pub(super) fn read_folder(folder: &Path) -> Result<Vec<CronJob>> {
    Ok(Document::read(folder.join(FILE))?.jobs())
}

/// By id, else by name in any case, as Hermes does.
pub fn matching<'a>(jobs: &'a [CronJob], wanted: &str) -> Result<Option<&'a CronJob>> {
    let named: Vec<_> = jobs
        .iter()
        .filter(|job| job.name.to_lowercase() == wanted.to_lowercase())
        .collect();
    match (jobs.iter().find(|job| job.id == wanted), &named[..]) {
        (None, [_, _, ..]) => bail!(
            "several Hermes jobs are named `{wanted}`; use an id: {}",
            named
                .iter()
                .map(|job| job.id.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        ),
        (by_id, _) => Ok(by_id.or(named.first().copied())),
    }
}

pub fn find<'a>(jobs: &'a [CronJob], wanted: &str) -> Result<&'a CronJob> {
    matching(jobs, wanted)?.ok_or_else(|| {
        anyhow!(
            "Hermes has no job `{wanted}`{}",
            did_you_mean(wanted, jobs.iter().map(|job| job.name.as_str()))
        )
    })
}

/// The jobs named, or all of them if none is.
pub fn select<'a>(jobs: &'a [CronJob], wanted: &[String]) -> Result<Vec<&'a CronJob>> {
    let ids = wanted
        .iter()
        .map(|wanted| Ok(&find(jobs, wanted)?.id))
        .collect::<Result<Vec<_>>>()?;
    Ok(jobs
        .iter()
        .filter(|job| wanted.is_empty() || ids.contains(&&job.id))
        .collect())
}

pub struct Document {
    path: PathBuf,
    /// As it was read.
    pub text: String,
    value: Value,
}

impl Document {
    fn read(path: PathBuf) -> Result<Self> {
        let text = files::read_regular_text(&path, 64 * files::MIB)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let value: Value = serde_json::from_str(&text)
            .or_else(|_| serde_json::from_str(&escape_controls(&text)))
            .with_context(|| format!("{} is half-written or damaged", path.display()))?;
        ensure!(
            value.is_array() || value["jobs"].is_array(),
            "{} has no list of jobs; it may be from a version of Hermes that we do not know",
            path.display()
        );
        Ok(Self { path, text, value })
    }

    pub fn jobs(&self) -> Vec<CronJob> {
        self.value
            .get("jobs")
            .unwrap_or(&self.value)
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(CronJob::of)
            .collect()
    }

    pub fn set(&mut self, id: &str, field: &str, value: Value) {
        let list = if self.value.is_array() {
            &mut self.value
        } else {
            &mut self.value["jobs"]
        };
        let job = list
            .as_array_mut()
            .into_iter()
            .flatten()
            .find(|job| job["id"] == id || (job["id"].is_null() && job["job_id"] == id));
        job.into_iter().for_each(|job| job[field] = value.clone());
    }
}

/// Reads, changes and atomically replaces the file while holding the lock. Nothing is written if nothing changed.
pub fn edit<T>(settings: &Settings, change: impl FnOnce(&mut Document) -> Result<T>) -> Result<T> {
    let path = settings.folder.join("cron/.jobs.lock");
    let lock = File::options()
        .append(true)
        .create(true)
        .open(&path)
        .with_context(|| format!("cannot open {}", path.display()))?;
    let give_up = Instant::now() + LOCK_LIMIT;
    while let Err(error) = lock.try_lock() {
        ensure!(
            matches!(error, TryLockError::WouldBlock) && Instant::now() < give_up,
            "{} is locked by another process; nothing was changed",
            path.display()
        );
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut document = Document::read(settings.folder.join(FILE))?;
    let before = document.value.clone();
    let result = change(&mut document)?;
    if document.value != before {
        document
            .value
            .get_mut("updated_at")
            .into_iter()
            .for_each(|stamp| *stamp = stamp_now(settings).into());
        let owner = document.path.metadata()?;
        files::write_atomically(
            &document.path,
            &serde_json::to_vec_pretty(&document.value)?,
            0o600,
        )
        .with_context(|| format!("cannot write {}", document.path.display()))?;
        // Under sudo the new file would be root's, and Hermes could not read it.
        let _ = std::os::unix::fs::chown(&document.path, Some(owner.uid()), Some(owner.gid()));
    }
    Ok(result)
}

/// In Hermes's own zone: it takes a due time with another offset for a change of zone, and may skip it.
pub fn stamp_now(settings: &Settings) -> String {
    jiff::Timestamp::now()
        .to_zoned_datetime(settings.zone())
        .strftime("%Y-%m-%dT%H:%M:%S%.6f%:z")
        .to_string()
}

/// Hermes accepts raw newlines and tabs inside strings, which hand edits leave there.
fn escape_controls(text: &str) -> String {
    let (mut escaped, mut in_string, mut after_backslash) = (String::new(), false, false);
    for letter in text.chars() {
        match letter {
            '\0'..' ' if in_string => escaped += &format!("\\u{:04x}", letter as u32),
            _ => escaped.push(letter),
        }
        in_string ^= letter == '"' && !after_backslash;
        after_backslash = letter == '\\' && !after_backslash;
    }
    escaped
}
