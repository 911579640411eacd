//! The command line of `docker exec` says which engine, container and user the sweep must reach.

use std::ffi::OsString;

use super::wrappers::file_name;
use crate::containment::container::client::MARKABLE_CLIENTS;
use crate::containment::container::sweep::mark_assignment;

const CLIENT_OPTIONS_WITH_VALUES: [&str; 20] = [
    "-H",
    "--host",
    "-c",
    "--context",
    "--config",
    "-l",
    "--log-level",
    "--tlscacert",
    "--tlscert",
    "--tlskey",
    "--url",
    "--connection",
    "-f",
    "--file",
    "-p",
    "--project-name",
    "--project-directory",
    "--profile",
    "--env-file",
    "--ansi",
];
const EXEC_OPTIONS_WITH_VALUES: [&str; 9] = [
    "-e",
    "--env",
    "--env-file",
    "-u",
    "--user",
    "-w",
    "--workdir",
    "--detach-keys",
    "--index",
];
/// These choose the user or the replica, so the sweep repeats them.
const REPEATED_OPTIONS: [&str; 3] = ["-u", "--user", "--index"];

/// Marks the `exec` whose client is at `client_index`, and returns the words that reach its container as its user.
pub fn mark_exec(
    command: &mut Vec<OsString>,
    client_index: usize,
    mark: &str,
) -> Option<Vec<OsString>> {
    let exec = Subcommand::find_exec(command, client_index)?;
    let options = ExecOptions::read(command, exec.index + 1)?;
    let container = command.get(options.container_index)?;

    let mut into_container = command[client_index..=exec.index].to_vec();
    // Compose would otherwise ask for a terminal.
    if exec.is_compose {
        into_container.push("-T".into());
    }
    into_container.extend(options.repeated);
    into_container.push(container.clone());

    let assignment = OsString::from(mark_assignment(mark));
    let program_index = options.container_index + 1;
    // `env -i` would shed the mark, so it is set again after those two words.
    if clears_environment(&command[program_index..]) {
        command.insert(program_index + 2, assignment.clone());
    }
    let after_exec = exec.index + 1;
    command.splice(after_exec..after_exec, ["-e".into(), assignment]);
    Some(into_container)
}

struct Subcommand {
    index: usize,
    is_compose: bool,
}

impl Subcommand {
    /// Gives `None` if the program is no client that we can mark, or is asked for anything but `exec`.
    fn find_exec(command: &[OsString], client_index: usize) -> Option<Self> {
        let client = file_name(command.get(client_index)?);
        if !MARKABLE_CLIENTS.contains(&client) {
            return None;
        }
        let mut is_compose = client == "docker-compose";
        let mut index = client_index + 1;
        loop {
            let word = command.get(index)?.to_string_lossy();
            if word == "exec" {
                return Some(Self { index, is_compose });
            }
            if CLIENT_OPTIONS_WITH_VALUES.contains(&word.as_ref()) {
                index += 1;
            } else if word == "compose" {
                is_compose = true;
            } else if word != "container" && !word.starts_with('-') {
                return None;
            }
            index += 1;
        }
    }
}

/// These are the words between `exec` and the container's name.
struct ExecOptions {
    repeated: Vec<OsString>,
    container_index: usize,
}

impl ExecOptions {
    /// Gives `None` if the exec is detached, or names no container.
    fn read(command: &[OsString], mut index: usize) -> Option<Self> {
        let mut repeated = Vec::new();
        loop {
            let word = command.get(index)?.to_string_lossy();
            if !word.starts_with('-') {
                return Some(Self {
                    repeated,
                    container_index: index,
                });
            }
            let option = ExecOption::parse(&word);
            if option.detaches {
                return None;
            }
            let mut words = vec![OsString::from(&option.text)];
            if EXEC_OPTIONS_WITH_VALUES.contains(&option.text.as_str()) {
                words.push(command.get(index + 1)?.clone());
            }
            index += words.len();
            if REPEATED_OPTIONS
                .iter()
                .any(|name| option.text.starts_with(name))
            {
                repeated.extend(words);
            }
        }
    }
}

struct ExecOption {
    /// This is the word without the flags that were clustered before it.
    text: String,
    detaches: bool,
}

impl ExecOption {
    fn parse(word: &str) -> Self {
        if word.starts_with("--") {
            return Self {
                text: word.to_owned(),
                detaches: matches!(word, "--detach" | "--detach=true"),
            };
        }
        // In a cluster such as `-itu`, the flags come first and a value belongs to the first letter that takes one.
        let flags_end = word.find(['e', 'u', 'w']).unwrap_or(word.len());
        let (flags, option) = word.split_at(flags_end);
        Self {
            text: format!("-{option}"),
            detaches: flags.contains('d'),
        }
    }
}

fn clears_environment(inner_command: &[OsString]) -> bool {
    let [program, option, following, ..] = inner_command else {
        return false;
    };
    file_name(program) == "env"
        && matches!(option.to_str(), Some("-i" | "-" | "--ignore-environment"))
        && !following.to_string_lossy().starts_with('-')
}
