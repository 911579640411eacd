//! The files on the command line become units, in the order in which they are to be sent.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use warden::environment::absolute;
use warden::sys;

use super::error::Error;
use super::unit_files::{UnitFiles, is_our_output};

/// A file that is given twice counts once, and what an earlier run wrote to `out` does not count.
pub fn list(inputs: &[PathBuf], out: &Path) -> Result<Vec<UnitFiles>, Error> {
    let mut units = Vec::new();
    let mut by_name = HashMap::new();
    for input in inputs {
        let name = name_of(input)?;
        let is_in_output_folder = absolute(input).parent() == Some(out);
        if is_in_output_folder && is_our_output(input) {
            continue;
        }
        match by_name.insert(as_the_folder_sees_it(name), input) {
            None => units.push(UnitFiles {
                input: input.clone(),
                stem: out.join(name),
            }),
            Some(earlier) if absolute(earlier) == absolute(input) => {}
            Some(earlier) => {
                return Err(Error::SameName {
                    first: earlier.clone(),
                    second: input.clone(),
                });
            }
        }
    }
    // Those that failed before go last, or they would open the breaker on the others again and again.
    units.sort_by_cached_key(UnitFiles::last_failed_at);
    Ok(units)
}

fn name_of(input: &Path) -> Result<&OsStr, Error> {
    let metadata = input.metadata().map_err(|source| Error::Unreadable {
        path: input.to_owned(),
        source,
    })?;
    match input.file_name() {
        Some(name) if metadata.is_file() => Ok(name),
        _ => Err(Error::NotAFile(input.to_owned())),
    }
}

/// A Mac's folders ignore case.
fn as_the_folder_sees_it(name: &OsStr) -> OsString {
    if sys::IS_MACOS {
        name.to_ascii_lowercase()
    } else {
        name.to_owned()
    }
}
