//! A home's cron jobs are read, and found by name or id.

use model::text::suggest::did_you_mean;

pub use crate::cron::job::{CronJob, NOTING_TAKES};
use crate::cron::jobs_file::JobsFile;
use crate::error::Error;
use crate::home::Home;

pub fn read(home: &Home) -> Result<Vec<CronJob>, Error> {
    Ok(JobsFile::read(&home.folder()?)?.jobs())
}

/// A home in which no job was ever made has no `jobs.json`, and here that is no error.
pub fn read_if_any(home: &Home) -> Result<Vec<CronJob>, Error> {
    if JobsFile::path_in(&home.folder()?).exists() {
        read(home)
    } else {
        Ok(Vec::new())
    }
}

/// Gives the jobs that are named, in the file's order, or all of them if none is named.
pub fn select<'a>(jobs: &'a [CronJob], names: &[String]) -> Result<Vec<&'a CronJob>, Error> {
    if names.is_empty() {
        return Ok(jobs.iter().collect());
    }
    let mut ids = Vec::new();
    for name in names {
        ids.push(&find(jobs, name)?.id);
    }
    Ok(jobs.iter().filter(|job| ids.contains(&&job.id)).collect())
}

pub(crate) fn find<'a>(jobs: &'a [CronJob], name: &str) -> Result<&'a CronJob, Error> {
    matching(jobs, name)?.ok_or_else(|| Error::NoJob {
        name: name.to_owned(),
        suggestion: did_you_mean(name, jobs.iter().map(|job| job.name.as_str())),
    })
}

/// Looks by id, and else by name in any case, as Hermes does.
pub(crate) fn matching<'a>(jobs: &'a [CronJob], name: &str) -> Result<Option<&'a CronJob>, Error> {
    if let Some(job) = jobs.iter().find(|job| job.id == name) {
        return Ok(Some(job));
    }
    let lower_case = name.to_lowercase();
    let named: Vec<_> = jobs
        .iter()
        .filter(|job| job.name.to_lowercase() == lower_case)
        .collect();
    if named.len() > 1 {
        return Err(Error::AmbiguousJob {
            name: name.to_owned(),
            ids: named.iter().map(|job| job.id.clone()).collect(),
        });
    }
    Ok(named.first().copied())
}
