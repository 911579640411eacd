//! These say where the binary and the repository's own files are.

use std::fs;
use std::path::{Path, PathBuf};

pub const BINARY: &str = env!("CARGO_BIN_EXE_probe-runner");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn repository_path(name: &str) -> PathBuf {
    Path::new(ROOT).join(name)
}

pub fn read_from_repository(name: &str) -> String {
    fs::read_to_string(repository_path(name)).unwrap()
}
