//! Loading never fails: what is wrong with the file is part of the configuration that comes back.

use std::io::ErrorKind;
use std::path::PathBuf;

use warden::files;

use super::configuration::Config;
use super::reader;
use super::source_file::SourceFile;

const LARGEST_FILE: u64 = 16 * files::MIB;

#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// A missing file is a mistake only if it was chosen by name.
    pub is_chosen: bool,
}

impl Config {
    pub fn load(file: &ConfigFile) -> Self {
        let path = file.path.clone();
        let error = match files::read_text(&path, LARGEST_FILE) {
            Ok(text) => return Self::parse(&text, path),
            Err(error) => error,
        };
        if error.kind() == ErrorKind::NotFound && !file.is_chosen {
            return Self {
                path,
                ..Self::default()
            };
        }
        let mistake = format!("cannot read the configuration {}: {error}", path.display());
        Self {
            path,
            exists: true,
            ..Self::unreadable(mistake)
        }
    }

    pub fn parse(text: &str, path: PathBuf) -> Self {
        let mut config = reader::read(&SourceFile::new(&path, text));
        config.path = std::path::absolute(&path).unwrap_or(path);
        config.exists = true;
        if !config.mistakes.is_empty() {
            text.clone_into(&mut config.text_with_mistakes);
        }
        config
    }
}
