//! The second signal: is the job's work product changing?

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use model::finding::Failure;
use warden::files;

use super::time::LONGEST_LEAD;

#[derive(Default)]
pub struct Survey {
    pub count: usize,
    pub newest: Option<(Timestamp, PathBuf)>,
    unreadable: Option<Failure>,
    pattern: String,
}

impl Survey {
    /// Something that could not be read, and may hold newer files. Failure out takes a second walk.
    pub fn obstacle(self) -> Result<Option<Failure>, Failure> {
        Ok(closed_folder(&self.pattern)?.or(self.unreadable))
    }
}

pub fn survey(pattern: &str, heartbeat: &Path) -> Result<Survey, Failure> {
    let names_folder =
        !pattern.contains('*') && search(pattern)?.flatten().any(|path| path.is_dir());
    let pattern = if names_folder || pattern.ends_with("**") {
        format!(
            "{}/**/*",
            pattern.trim_end_matches("**").trim_end_matches('/')
        )
    } else {
        pattern.to_owned()
    };
    let heartbeat = files::identity_at(heartbeat);
    // A file dated in the future would look fresh for ever.
    let latest = Timestamp::now() + LONGEST_LEAD;
    let mut survey = Survey {
        pattern,
        ..Survey::default()
    };
    for found in search(&survey.pattern)? {
        let path = match found {
            Ok(path) => path,
            Err(error) => {
                survey.unreadable = survey.unreadable.or(obstacle(error.path(), error.error()));
                continue;
            }
        };
        match path.metadata() {
            Ok(metadata) if metadata.is_file() && Some(files::identity(&metadata)) != heartbeat => {
                let modified = metadata
                    .modified()
                    .ok()
                    .and_then(|time| Timestamp::try_from(time).ok());
                if let Some(modified) = modified.filter(|time| *time <= latest) {
                    survey.count += 1;
                    survey.newest = survey.newest.max(Some((modified, path)));
                }
            }
            Ok(_) => {}
            Err(error) => survey.unreadable = survey.unreadable.or(obstacle(&path, &error)),
        }
    }
    Ok(survey)
}

/// A folder on the pattern's way that we may not enter. The glob library passes over those in silence.
fn closed_folder(pattern: &str) -> Result<Option<Failure>, Failure> {
    for leading in Path::new(pattern).ancestors().skip(1) {
        for folder in search(&leading.to_string_lossy())?.flatten() {
            if let Some(obstacle) = folder
                .join(".")
                .metadata()
                .err()
                .and_then(|error| obstacle(&folder, &error))
            {
                return Ok(Some(obstacle));
            }
        }
    }
    Ok(None)
}

fn search(pattern: &str) -> Result<glob::Paths, Failure> {
    glob::glob(pattern)
        .map_err(|error| Failure::config(format!("bad output pattern {pattern}: {error}")))
}

fn obstacle(path: &Path, error: &io::Error) -> Option<Failure> {
    let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    let finding = Failure::config(format!(
        "cannot read the output in {}: {error}",
        path.display()
    ));
    (!is_absent).then(|| {
        finding.advise("Give this user access. On a Mac, cron may also need Full Disk Access.")
    })
}
