//! The help and the manual, against the command line and the defaults that the program really has.

use std::collections::BTreeSet;

use engine::config::Config;
use probes::work::Work;

use super::*;

const EXAMPLE: &str = include_str!("../../../examples/config.toml");

fn manual() -> String {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    pages
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .collect()
}

fn assert_examples_parse(text: &str) {
    let examples: Vec<_> = text
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("probe-runner "))
        .collect();
    assert!(!examples.is_empty(), "no example in {text:?}");
    for example in examples {
        let words = shlex::split(example)
            .unwrap()
            .into_iter()
            .take_while(|word| !["&&", ">"].contains(&word.as_str()));
        Cli::try_parse_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
    }
}

#[test]
fn every_help_has_an_example_and_every_example_parses() {
    let mut root = Cli::command();
    root.build();
    let mut commands = vec![root];
    while let Some(command) = commands.pop() {
        assert_examples_parse(&command.get_after_help().map_or_default(ToString::to_string));
        commands.extend(
            command
                .get_subcommands()
                .filter(|inner| inner.get_name() != "help")
                .cloned(),
        );
    }
    assert_examples_parse(
        &manual()
            .split("```sh\n")
            .skip(1)
            .filter_map(|rest| rest.split("```").next())
            .collect::<String>(),
    );
}

/// Everything that a configuration's values decide.
fn effect(text: &str) -> String {
    let mut config = Config::parse(text, "/config.toml".into());
    assert_eq!(config.mistakes, [""; 0]);
    config.env_file = None;
    let mut planner = engine::planner::Planner::new(
        &config,
        ::hermes::Home::chosen(None, None),
        probes::resolve::Overrides::default(),
        None,
    );
    let plans = planner.plan_all(&config.probes, engine::plan::Purpose::Monitor);
    let plans = plans.into_iter().map(|plan| {
        let target = &plan.recipe.targets[0];
        let task = if let Ok(Work {
            program: probes::work::Program::BuiltIn(task),
            ..
        }) = &target.work
        {
            format!("{task:?}")
        } else {
            String::new()
        };
        format!(
            "{:?} {task} {} {:?}",
            plan.recipe.limits,
            plan.recipe.targets.len(),
            target
                .provider
                .as_ref()
                .map(|provider| (provider.expected_tokens(), provider.tokens_per_day))
        )
    });
    let breakers: Vec<_> = config
        .jobs
        .values()
        .map(|job| {
            job.breaker
                .as_ref()
                .unwrap()
                .rules(planner.resolver.variables())
                .unwrap()
        })
        .collect();
    let cooldown = config.providers["ark"]
        .cooldown
        .map_or(model::provider::DEFAULT_PROVIDER_COOLDOWN, |cooldown| {
            cooldown.0
        });
    let retention = config
        .retention
        .map_or(model::policy::retention::DEFAULT_RETENTION, |retention| {
            retention.0
        });
    format!(
        "{:#?} {breakers:?} {:?} {cooldown:?} {retention:?}",
        plans.collect::<Vec<_>>(),
        config.notify[0].rules()
    )
}

/// The manual's defaults are all in the example, and leaving them out of it changes nothing.
#[test]
fn documented_defaults_are_the_real_ones() {
    let (manual, mut has_defaults, mut settings) = (manual(), false, BTreeSet::new());
    for cells in manual
        .lines()
        .map(|line| line.split('|').map(str::trim).collect::<Vec<_>>())
    {
        match cells[..] {
            [_, _, "Default", ..] => has_defaults = true,
            [_, key, defaults, ..] if has_defaults => {
                settings.extend(
                    defaults
                        .split('`')
                        .skip(1)
                        .step_by(2)
                        .map(|value| format!("{} = {value}", key.trim_matches('`'))),
                );
            }
            _ => has_defaults = false,
        }
    }
    assert!(settings.len() > 20);
    let mut bare = EXAMPLE.replace(
        "docker-exec\"\ncontainer = \"we-mp-rss\"",
        "docker-exec\"\ncontainer = 'we-mp-rss'",
    );
    for setting in &settings {
        assert!(EXAMPLE.contains(setting), "{setting} is not in the example");
        bare = bare
            .replace(&format!("\n{setting}\n"), "\n")
            .replace(&format!(" {setting},"), "");
    }
    assert_eq!(effect(&bare), effect(EXAMPLE));
}
