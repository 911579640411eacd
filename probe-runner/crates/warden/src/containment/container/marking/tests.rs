use std::ffi::OsString;

use proptest::prelude::*;

use super::mark_command;

/// The sweep ends in `sh -c SCRIPT NAME MARK`.
const SWEEPS_OWN_WORDS: usize = 5;

#[derive(Debug, PartialEq)]
struct Marked {
    command: String,
    /// This is the sweep without its own words.
    into_container: String,
}

fn marked(words: &[&str]) -> Option<Marked> {
    let mut command = words.iter().map(OsString::from).collect();
    let mut sweep = mark_command(&mut command, "m")?;
    sweep.truncate(sweep.len() - SWEEPS_OWN_WORDS);
    Some(Marked {
        command: line_of(&command),
        into_container: line_of(&sweep),
    })
}

fn marked_line(line: &str) -> Option<Marked> {
    marked(&line.split(' ').collect::<Vec<_>>())
}

fn line_of(words: &[OsString]) -> String {
    words.join(" ".as_ref()).into_string().unwrap()
}

#[test]
fn the_sweep_goes_to_the_same_engine_container_and_user() {
    for (line, into_container) in [
        ("docker exec -i app python3 -u x.py", "docker exec app"),
        (
            "/bin/docker --context c container exec -itu www -w /d -eA=d app ls -d",
            "/bin/docker --context c container exec -u www app",
        ),
        (
            "docker compose -f a.yml exec --user=1 web ls",
            "docker compose -f a.yml exec -T --user=1 web",
        ),
        (
            "nice -n 5 time -o log docker exec app ls",
            "docker exec app",
        ),
        (
            "timeout -s INT 5 env DOCKER_HOST=h docker exec app ls",
            "env DOCKER_HOST=h docker exec app",
        ),
    ] {
        let wanted = Marked {
            command: line.replacen("exec ", "exec -e PROBE_RUNNER_RUN=m ", 1),
            into_container: into_container.to_owned(),
        };
        assert_eq!(marked_line(line), Some(wanted), "{line}");
    }
}

#[test]
fn a_command_that_is_no_attached_exec_is_not_marked() {
    for line in [
        "nice echo docker exec app ls",
        "sudo docker exec app ls",
        "docker exec -id app sleep 9",
        "docker run exec",
        "docker exec",
        "docker exec -u",
        "kubectl exec pod",
        "env -u",
    ] {
        assert_eq!(marked_line(line), None, "{line}");
    }
}

#[test]
fn a_command_that_clears_its_environment_gets_the_mark_again() {
    let marked = marked_line("docker exec app env -i ls").unwrap();
    assert_eq!(
        marked.command,
        "docker exec -e PROBE_RUNNER_RUN=m app env -i PROBE_RUNNER_RUN=m ls"
    );
}

#[test]
fn a_script_that_starts_with_an_exec_is_marked() {
    let script = "A=1 docker exec -e 'B=c d' \"$APP\" ls 2>&1 | wc";
    let marked = marked(&["sh", "-c", script]).unwrap();
    assert_eq!(
        marked.command,
        "sh -c A=1 docker exec -e PROBE_RUNNER_RUN=m -e 'B=c d' \"$APP\" ls 2>&1 | wc"
    );
    assert_eq!(
        marked.into_container,
        "sh -c A=1 docker exec \"$APP\" \"$@\" probe-runner"
    );
}

#[test]
fn any_other_script_is_kept() {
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
        let command = marked(&["sh", "-c", &script]).unwrap().command;
        let unmarked = command["sh -c ".len()..].replace("-e PROBE_RUNNER_RUN=m ", "");
        prop_assert_eq!(unmarked.replace(' ', ""), script.replace(' ', ""));
    }
}
