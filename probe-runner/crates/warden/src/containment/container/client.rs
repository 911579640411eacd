//! A client such as `docker` is recognised when we end it, since its work may go on in the container.

use std::ffi::OsString;

use super::sweep::mark_assignment;

pub const MARKABLE_CLIENTS: [&str; 3] = ["docker", "podman", "docker-compose"];
const OTHER_CLIENTS: [&str; 4] = ["podman-compose", "nerdctl", "kubectl", "oc"];

/// This is what a running client is to the work that it started in a container.
#[derive(Debug, PartialEq)]
pub enum ContainerClient {
    /// It is an `exec` that carries our mark.
    Marked,
    /// Its work goes on if it is killed, and we cannot reach that.
    Unmarked,
}

impl ContainerClient {
    /// Reads the command line of a program that has a client's name.
    pub fn of(command_line: &[String], mark: Option<&str>) -> Option<Self> {
        let has = |wanted: &str| command_line.iter().any(|word| word == wanted);
        if mark.is_some_and(|mark| has(&mark_assignment(mark))) {
            Some(Self::Marked)
        } else if has("exec") || has("run") {
            Some(Self::Unmarked)
        } else {
            None
        }
    }
}

pub fn is_client_name(name: &str) -> bool {
    MARKABLE_CLIENTS.contains(&name) || OTHER_CLIENTS.contains(&name)
}

/// Says whether a command, or a script among its words, has a client's name followed by `exec`.
pub fn mentions_exec(command: &[OsString]) -> bool {
    let text = command.join(" ".as_ref());
    let text = text.to_string_lossy();
    let words: Vec<_> = text
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words
        .array_windows()
        .any(|&[first, second]| (is_client_name(first) || first == "compose") && second == "exec")
}
