//! A wrapper such as `nice` runs the rest of its command line as it is, so the real program comes after it.

use std::ffi::{OsStr, OsString};
use std::path::Path;

struct Wrapper {
    name: &'static str,
    options_with_values: &'static [&'static str],
}

/// `sudo` is not one: its rules may allow only the very command that the user wrote.
const WRAPPERS: [Wrapper; 12] = [
    Wrapper::new("env", &["-u", "-C"]),
    Wrapper::new("nice", &[]),
    Wrapper::new("ionice", &[]),
    Wrapper::new("chrt", &[]),
    Wrapper::new("taskset", &[]),
    Wrapper::new("nohup", &[]),
    Wrapper::new("stdbuf", &["-i", "-o", "-e"]),
    Wrapper::new("time", &["-f", "-o"]),
    Wrapper::new("timeout", &["-s"]),
    Wrapper::new("gtimeout", &["-s"]),
    Wrapper::new("caffeinate", &[]),
    Wrapper::new("exec", &[]),
];

impl Wrapper {
    const fn new(name: &'static str, options_with_values: &'static [&'static str]) -> Self {
        Self {
            name,
            options_with_values,
        }
    }

    fn named(word: &OsStr) -> Option<&'static Self> {
        WRAPPERS
            .iter()
            .find(|wrapper| wrapper.name == file_name(word))
    }
}

/// This is what is found behind a command's wrappers.
pub struct Unwrapped {
    pub program_index: usize,
    /// These are the words before the program that set its environment.
    pub environment: Vec<OsString>,
}

impl Unwrapped {
    pub fn of(command: &[OsString]) -> Self {
        let mut environment = Vec::new();
        let mut wrapper = None;
        let mut index = 0;
        while let Some(word) = command.get(index) {
            let text = word.to_string_lossy();
            let mut length = 1;
            if let Some(named) = Wrapper::named(word) {
                wrapper = Some(named);
            } else if let Some(wrapper) = wrapper
                && is_option_or_number(&text)
            {
                if wrapper.options_with_values.contains(&text.as_ref()) {
                    length = 2;
                }
            } else if !is_assignment(&text) {
                break;
            }
            if wrapper.is_none_or(|wrapper| wrapper.name == "env") {
                environment.extend(command[index..].iter().take(length).cloned());
            }
            index += length;
        }
        Self {
            program_index: index,
            environment,
        }
    }
}

/// Gives a program's name without its folder.
pub fn file_name(word: &OsStr) -> &str {
    Path::new(word)
        .file_name()
        .and_then(OsStr::to_str)
        .unwrap_or_default()
}

fn is_option_or_number(word: &str) -> bool {
    word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.contains(['/', '-']))
}
