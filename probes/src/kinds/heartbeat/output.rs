//! The second signal is whether the job's work product is changing.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use model::finding::Failure;
use warden::files;

use super::time::LONGEST_LEAD;

/// Files are ordered by time, and then by path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct OutputFile {
    pub modified: Timestamp,
    pub path: PathBuf,
}

#[derive(Default)]
pub struct Survey {
    pub count: usize,
    pub newest: Option<OutputFile>,
    first_unreadable: Option<Failure>,
    pattern: String,
}

impl Survey {
    /// The heartbeat is no output, even where the pattern matches it.
    pub fn of(pattern: &str, heartbeat: &Path) -> Result<Self, Failure> {
        let mut survey = Self {
            pattern: pattern_for_files(pattern)?,
            ..Self::default()
        };
        let heartbeat = files::identity_at(heartbeat);
        // A file dated in the future would look fresh for ever.
        let latest = Timestamp::now() + LONGEST_LEAD;
        for found in search(&survey.pattern)? {
            let path = match found {
                Ok(path) => path,
                Err(error) => {
                    survey.note_unreadable(error.path(), error.error());
                    continue;
                }
            };
            let metadata = match path.metadata() {
                Ok(metadata) => metadata,
                Err(error) => {
                    survey.note_unreadable(&path, &error);
                    continue;
                }
            };
            if metadata.is_file()
                && Some(files::identity(&metadata)) != heartbeat
                && let Some(modified) = modified_at(&metadata)
                && modified <= latest
            {
                survey.add(OutputFile { modified, path });
            }
        }
        Ok(survey)
    }

    /// Finds something that could not be read, and may hold newer files. That takes a second walk.
    pub fn obstacle(self) -> Result<Option<Failure>, Failure> {
        Ok(closed_folder(&self.pattern)?.or(self.first_unreadable))
    }

    fn add(&mut self, file: OutputFile) {
        self.count += 1;
        if self.newest.as_ref().is_none_or(|newest| file > *newest) {
            self.newest = Some(file);
        }
    }

    fn note_unreadable(&mut self, path: &Path, error: &io::Error) {
        if self.first_unreadable.is_none() {
            self.first_unreadable = obstacle(path, error);
        }
    }
}

/// Makes `pattern` relative to a folder whose own name is not a pattern.
pub fn pattern_under(folder: &Path, pattern: &Path) -> String {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    let joined = Path::new(&folder).join(pattern);
    joined.to_string_lossy().into_owned()
}

/// A folder stands for all the files under it.
fn pattern_for_files(pattern: &str) -> Result<String, Failure> {
    let names_folder = if pattern.contains('*') {
        pattern.ends_with("**")
    } else {
        search(pattern)?.flatten().any(|path| path.is_dir())
    };
    if !names_folder {
        return Ok(pattern.to_owned());
    }
    let folder = pattern.trim_end_matches("**").trim_end_matches('/');
    Ok(format!("{folder}/**/*"))
}

fn modified_at(metadata: &Metadata) -> Option<Timestamp> {
    Timestamp::try_from(metadata.modified().ok()?).ok()
}

/// Finds a folder on the pattern's way that we may not enter. The glob library passes over those in silence.
fn closed_folder(pattern: &str) -> Result<Option<Failure>, Failure> {
    for leading in Path::new(pattern).ancestors().skip(1) {
        for folder in search(&leading.to_string_lossy())?.flatten() {
            if let Err(error) = folder.join(".").metadata()
                && let Some(obstacle) = obstacle(&folder, &error)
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

/// What is merely absent hides nothing.
fn obstacle(path: &Path, error: &io::Error) -> Option<Failure> {
    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
        return None;
    }
    let summary = format!("cannot read the output in {}: {error}", path.display());
    let advice = "Give this user access. On a Mac, cron may also need Full Disk Access.";
    Some(Failure::config(summary).advise(advice))
}
