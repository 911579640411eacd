//! Reaching into the container for a command that is itself `docker exec …`, since killing that client ends nothing.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::sweep::{MARK_VARIABLE, SWEEP};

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

/// Programs that run the rest of their command line as it is, with those of their options that take a value.
/// `sudo` is not one: its rules may allow only the very command that the user wrote.
const WRAPPERS: [(&str, &[&str]); 12] = [
    ("env", &["-u", "-C"]),
    ("nice", &[]),
    ("ionice", &[]),
    ("chrt", &[]),
    ("taskset", &[]),
    ("nohup", &[]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("time", &["-f", "-o"]),
    ("timeout", &["-s"]),
    ("gtimeout", &["-s"]),
    ("caffeinate", &[]),
    ("exec", &[]),
];
const MARKABLE_CLIENTS: [&str; 3] = ["docker", "podman", "docker-compose"];
const OTHER_CLIENTS: [&str; 4] = ["podman-compose", "nerdctl", "kubectl", "oc"];

/// If `command` starts with an attached `docker exec`, marks what it will start and returns a command that kills all
/// so marked. That may be behind wrappers, and be the start of a shell's `-c` script.
pub fn mark(command: &mut Vec<OsString>, mark: &str) -> Option<Vec<OsString>> {
    let (program, mut sweep) = behind_wrappers(command);
    let is_shell = matches!(
        file_name(command.get(program)?),
        "sh" | "bash" | "dash" | "zsh"
    );
    if is_shell && command.len() == program + 3 && command[program + 1] == "-c" {
        let (mut words, rest) = first_command(command[program + 2].to_str()?);
        let (client, mut reach) = behind_wrappers(&words);
        reach.extend(mark_client(&mut words, client, mark)?);
        let script = format!("{}{rest}", words.join(" ".as_ref()).display());
        // The same shell reads the same words, so that quotes and variables name the same container.
        let reach = format!("{} \"$@\"", reach.join(" ".as_ref()).display());
        sweep.extend([
            command[program].clone(),
            "-c".into(),
            reach.into(),
            "probe-runner".into(),
        ]);
        command[program + 2] = script.into();
    } else {
        sweep.extend(mark_client(command, program, mark)?);
    }
    sweep.extend(["sh", "-c", SWEEP, "probe-runner", mark].map(OsString::from));
    Some(sweep)
}

/// What a running process is to the work that it may have started in a container.
#[derive(Debug, PartialEq)]
pub enum Client {
    /// It is an `exec` that `mark` has marked.
    Marked,
    /// Its work goes on if it is killed, and we cannot reach that.
    Unmarked,
}

/// Whether a command, or a script among its words, has a client's name followed by `exec`.
pub fn is_mentioned(command: &[OsString]) -> bool {
    let text = command.join(" ".as_ref());
    let text = text.to_string_lossy();
    let words: Vec<_> = text
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words
        .windows(2)
        .any(|pair| (may_be_client(pair[0]) || pair[0] == "compose") && pair[1] == "exec")
}

pub fn may_be_client(process_name: &str) -> bool {
    MARKABLE_CLIENTS
        .iter()
        .chain(&OTHER_CLIENTS)
        .any(|client| *client == process_name)
}

/// For a process that `may_be_client`.
pub fn client(command_line: &[String], mark: Option<&str>) -> Option<Client> {
    let has = |wanted: &str| command_line.iter().any(|word| word == wanted);
    if mark.is_some_and(|mark| has(&format!("{MARK_VARIABLE}={mark}"))) {
        return Some(Client::Marked);
    }
    (has("exec") || has("run")).then_some(Client::Unmarked)
}

/// Where the real program is, and the words before it that set its environment.
fn behind_wrappers(command: &[OsString]) -> (usize, Vec<OsString>) {
    let mut environment = Vec::new();
    let mut wrapper = None;
    let mut next = 0;
    while let Some(word) = command.get(next) {
        let text = word.to_string_lossy();
        let is_assignment = text
            .split_once('=')
            .is_some_and(|(name, _)| !name.contains(['/', '-']));
        let mut length = 1;
        if let Some(found) = WRAPPERS.iter().find(|(name, _)| *name == file_name(word)) {
            wrapper = Some(found);
        } else if let Some((_, with_values)) = wrapper
            .filter(|_| text.starts_with(|first: char| first == '-' || first.is_ascii_digit()))
        {
            length += usize::from(with_values.contains(&text.as_ref()));
        } else if !is_assignment {
            break;
        }
        if wrapper.is_none_or(|(name, _)| *name == "env") {
            environment.extend(command.iter().skip(next).take(length).cloned());
        }
        next += length;
    }
    (next, environment)
}

/// The words of a script's first command with their quotes still on, and the rest of the script.
fn first_command(script: &str) -> (Vec<OsString>, &str) {
    let mut words = Vec::new();
    let mut after_words = script.trim_start();
    loop {
        let rest = after_words.trim_start_matches([' ', '\t']);
        let mut quote = None;
        let length = rest.find(|letter: char| {
            match quote {
                Some(open) if letter == open => quote = None,
                None if matches!(letter, '"' | '\'') => quote = Some(letter),
                _ => {}
            }
            quote.is_none() && (letter.is_whitespace() || ";&|<>()".contains(letter))
        });
        let (word, after) = rest.split_at(length.unwrap_or(rest.len()));
        let is_whole = after.is_empty() || after.starts_with([' ', '\t', '\n', ';', '&', '|']);
        // These would be run a second time, or mean something that we do not follow.
        if word.is_empty()
            || !is_whole
            || word.starts_with('#')
            || word.contains(['`', '\\'])
            || word.contains("$(")
        {
            return (words, after_words);
        }
        words.push(word.into());
        after_words = after;
    }
}

/// Marks the `exec` whose client is at `client`, and returns the words that reach its container as its user.
fn mark_client(command: &mut Vec<OsString>, client: usize, mark: &str) -> Option<Vec<OsString>> {
    let words: Vec<_> = command
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let name = file_name(command.get(client)?);
    if !MARKABLE_CLIENTS.contains(&name) {
        return None;
    }
    let mut is_compose = name == "docker-compose";
    let mut exec = client + 1;
    loop {
        match words.get(exec)?.as_str() {
            "exec" => break,
            word if CLIENT_OPTIONS_WITH_VALUES.contains(&word) => exec += 1,
            "compose" => is_compose = true,
            word if word == "container" || word.starts_with('-') => {}
            _ => return None,
        }
        exec += 1;
    }
    let mut reach = command[client..=exec].to_vec();
    reach.extend(is_compose.then(|| "-T".into()));
    let mut next = exec + 1;
    while let Some(word) = words.get(next).filter(|word| word.starts_with('-')) {
        // In a cluster such as `-itu`, the flags come first and a value belongs to the first letter that takes one.
        let cluster = (!word.starts_with("--"))
            .then(|| word[1..].split_at(word[1..].find(['e', 'u', 'w']).unwrap_or(word.len() - 1)));
        if word == "--detach"
            || word == "--detach=true"
            || cluster.is_some_and(|(flags, _)| flags.contains('d'))
        {
            return None;
        }
        let option = cluster.map_or(word.clone(), |(_, rest)| format!("-{rest}"));
        let value = EXEC_OPTIONS_WITH_VALUES
            .contains(&option.as_str())
            .then(|| command.get(next + 1))
            .flatten();
        if ["-u", "--user", "--index"]
            .iter()
            .any(|kept| option.starts_with(kept))
        {
            reach.extend([option.into()].into_iter().chain(value.cloned()));
        }
        next += 1 + usize::from(value.is_some());
    }
    reach.push(command.get(next)?.clone());
    let assignment = OsString::from(format!("{MARK_VARIABLE}={mark}"));
    if let [program, option, following, ..] = &words[next + 1..]
        && file_name(program.as_ref()) == "env"
        && matches!(option.as_str(), "-i" | "-" | "--ignore-environment")
        && !following.starts_with('-')
    {
        command.insert(next + 3, assignment.clone());
    }
    command.splice(exec + 1..exec + 1, ["-e".into(), assignment]);
    Some(reach)
}

fn file_name(word: &OsStr) -> &str {
    Path::new(word)
        .file_name()
        .and_then(OsStr::to_str)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The marked command, and the sweep without its last five words.
    fn marked(words: &[&str]) -> Option<[String; 2]> {
        let mut command = words.iter().map(OsString::from).collect();
        let sweep = mark(&mut command, "m")?;
        Some(
            [&command[..], &sweep[..sweep.len() - 5]]
                .map(|words| words.join(" ".as_ref()).into_string().unwrap()),
        )
    }

    #[test]
    fn the_sweep_goes_to_the_same_engine_container_and_user() {
        for (line, sweep) in [
            (
                "docker exec -i app python3 -u x.py",
                Some("docker exec app"),
            ),
            (
                "/bin/docker --context c container exec -itu www -w /d -eA=d app ls -d",
                Some("/bin/docker --context c container exec -u www app"),
            ),
            (
                "docker compose -f a.yml exec --user=1 web ls",
                Some("docker compose -f a.yml exec -T --user=1 web"),
            ),
            (
                "nice -n 5 time -o log docker exec app ls",
                Some("docker exec app"),
            ),
            (
                "timeout -s INT 5 env DOCKER_HOST=h docker exec app ls",
                Some("env DOCKER_HOST=h docker exec app"),
            ),
            ("nice echo docker exec app ls", None),
            ("sudo docker exec app ls", None),
            ("docker exec -id app sleep 9", None),
            ("docker run exec", None),
            ("docker exec", None),
            ("kubectl exec pod", None),
        ] {
            let wanted = sweep.map(|sweep| {
                [
                    line.replacen("exec ", "exec -e PROBE_RUNNER_RUN=m ", 1),
                    sweep.to_owned(),
                ]
            });
            assert_eq!(
                marked(&line.split(' ').collect::<Vec<_>>()),
                wanted,
                "{line}"
            );
        }
    }

    #[test]
    fn a_script_that_starts_with_an_exec_is_marked_and_otherwise_kept() {
        let [command, sweep] = marked(&[
            "sh",
            "-c",
            "A=1 docker exec -e 'B=c d' \"$APP\" ls 2>&1 | wc",
        ])
        .unwrap();
        assert_eq!(
            command,
            "sh -c A=1 docker exec -e PROBE_RUNNER_RUN=m -e 'B=c d' \"$APP\" ls 2>&1 | wc"
        );
        assert_eq!(sweep, "sh -c A=1 docker exec \"$APP\" \"$@\" probe-runner");
        for script in [
            "echo docker exec app ls",
            "docker exec $(pick) ls",
            "cd x; docker exec app ls",
        ] {
            assert_eq!(marked(&["sh", "-c", script]), None, "{script}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn the_rest_of_a_script_keeps_its_words(rest in "(a|é| |'|\"|\\\\|;|\\||>|2|\\$|\\(|#|\n){0,16}") {
            let script = format!("docker exec app ls {rest}");
            let [command, _] = marked(&["sh", "-c", &script]).unwrap();
            let unmarked = command["sh -c ".len()..].replace("-e PROBE_RUNNER_RUN=m ", "");
            prop_assert_eq!(unmarked.replace(' ', ""), script.replace(' ', ""));
        }
    }
}
