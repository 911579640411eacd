//! Reaching into the container for a command that is itself `docker exec …`, since killing that client ends nothing.

use std::ffi::OsString;
use std::path::Path;

use super::{MARK_VARIABLE, SWEEP};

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
const EXEC_OPTIONS_WITH_VALUES: [&str; 9] =
    ["-e", "--env", "--env-file", "-u", "--user", "-w", "--workdir", "--detach-keys", "--index"];

/// If `command` is an attached `docker exec`, marks what it will start and returns a command that kills all so marked.
pub fn mark(command: &mut Vec<OsString>, mark: &str) -> Option<Vec<OsString>> {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let client = Path::new(command.first()?).file_name()?.to_str()?;
    let (mut compose, mut exec) = (client == "docker-compose", 1);
    if !matches!(client, "docker" | "podman" | "docker-compose") {
        return None;
    }
    loop {
        match words.get(exec)?.as_ref() {
            "exec" => break,
            word if CLIENT_OPTIONS_WITH_VALUES.contains(&word) => exec += 1,
            "compose" => compose = true,
            word if word == "container" || word.starts_with('-') => {}
            _ => return None,
        }
        exec += 1;
    }
    let mut sweep = command[..=exec].to_vec();
    sweep.extend(compose.then(|| "-T".into()));
    let mut next = exec + 1;
    while let Some(word) = words.get(next).filter(|word| word.starts_with('-')) {
        // In a cluster such as `-itu`, the flags come first and a value belongs to the first letter that takes one.
        let cluster = (!word.starts_with("--"))
            .then(|| word[1..].split_at(word[1..].find(['e', 'u', 'w']).unwrap_or(word.len() - 1)));
        if word == "--detach" || word == "--detach=true" || cluster.is_some_and(|(flags, _)| flags.contains('d')) {
            return None;
        }
        let option = cluster.map_or(word.to_string(), |(_, rest)| format!("-{rest}"));
        let value = EXEC_OPTIONS_WITH_VALUES.contains(&option.as_str()).then(|| command.get(next + 1)).flatten();
        if ["-u", "--user", "--index"].iter().any(|kept| option.starts_with(kept)) {
            sweep.extend([option.into()].into_iter().chain(value.cloned()));
        }
        next += 1 + usize::from(value.is_some());
    }
    sweep.push(command.get(next)?.clone());
    sweep.extend(["sh", "-c", SWEEP, "probe-runner", mark].map(OsString::from));
    command.splice(exec + 1..exec + 1, ["-e".into(), format!("{MARK_VARIABLE}={mark}").into()]);
    Some(sweep)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sweep_for(line: &str) -> Option<String> {
        let mut command = line.split(' ').map(OsString::from).collect();
        let sweep = mark(&mut command, "m")?;
        assert_eq!(command.join(" ".as_ref()), *line.replacen("exec ", "exec -e PROBE_RUNNER_RUN=m ", 1));
        sweep[..sweep.len() - 5].join(" ".as_ref()).into_string().ok()
    }

    #[test]
    fn the_sweep_goes_to_the_same_engine_container_and_user() {
        for (line, sweep) in [
            ("docker exec -i app python3 -u x.py", Some("docker exec app")),
            (
                "/bin/docker --context c container exec -itu www -w /d -eA=d app ls -d",
                Some("/bin/docker --context c container exec -u www app"),
            ),
            ("docker compose -f a.yml exec --user=1 web ls", Some("docker compose -f a.yml exec -T --user=1 web")),
            ("docker exec -id app sleep 9", None),
            ("docker run exec", None),
            ("docker exec", None),
            ("kubectl exec pod", None),
        ] {
            assert_eq!(sweep_for(line).as_deref(), sweep, "{line}");
        }
    }
}
