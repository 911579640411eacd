//! `hermes skill` teaches an agent commands that work as they are written.

use serde_json::{Value, json};

use super::home::Execution::Failed;
use super::home::{HUNG, Hermes};
use crate::support::{Sandbox, assert_mentions, name_case};

const SKILL: &str = ".hermes/skills/probe-runner/SKILL.md";

#[test]
fn each_of_its_commands_prints_json() {
    let hermes = Hermes::new();
    hermes
        .job_with("JOB", &json!({"provider": "ark"}))
        .ran(5, Failed(HUNG));
    hermes.assert_only_reads(|sandbox| {
        sandbox
            .run("hermes skill")
            .exits(0)
            .says("name: probe-runner");
    });
    let sandbox = &hermes.sandbox;
    sandbox.run("hermes skill --yes").exits(0);
    let skill = sandbox.read(SKILL);
    let commands: Vec<_> = skill
        .lines()
        .filter(|line| line.contains("--format json"))
        .collect();
    assert_eq!(commands.len(), 8);
    for command in commands {
        name_case(command);
        let finished = sandbox.sh(&command.replace("OLD", "ark").replace("NEW", "deepseek"));
        let objects = finished.json_lines();
        assert!(!objects.is_empty() && objects.iter().all(Value::is_object));
        assert_eq!(
            objects[0]["error"].is_string(),
            command.contains("--undo"),
            "{finished:?}"
        );
    }
}

#[test]
fn a_skill_that_was_edited_is_saved_before_it_is_replaced() {
    let sandbox = Hermes::new().sandbox;
    sandbox.write(SKILL, "my own notes");
    sandbox
        .run("hermes skill --yes")
        .exits(0)
        .says("that it replaced");
    sandbox
        .sh("cat .hermes/cron/probe-runner-backups/*/SKILL.md")
        .says("my own notes");
}

#[test]
fn an_error_is_json_too() {
    for (line, cause) in [
        ("hermes triage --format json", "no Hermes home"),
        ("--format json hermes rerun --nonsense", "--nonsense"),
        ("hermes migrate --format json", "--from"),
    ] {
        assert_mentions(&Sandbox::new().run(line).exits(3).json()["error"], cause);
    }
}
