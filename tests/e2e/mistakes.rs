//! A mistake in the configuration disables its own table, is recorded, and shows no value.

use crate::support::{Sandbox, name_case, serve_by_model, write_hermes_home};

const SOUND_TABLES: &str = "\
[probes.good]
kind = 'command'
command = 'true'
tags = ['smoke']
[jobs.sync]
needs = ['good']
";

#[track_caller]
fn assert_sound_tables_work(configuration: &str) {
    name_case(configuration);
    let sandbox = Sandbox::with_config(configuration);
    sandbox
        .run("timeout --name sync 5 echo ran")
        .exits(0)
        .says("ran")
        .says("config.toml, line");
    sandbox.run("run good").exits(0);
    let has_broken_channel = configuration.contains("notify");
    sandbox
        .run("status")
        .exits(if has_broken_channel { 3 } else { 0 })
        .says("sync");
    assert_eq!(sandbox.reasons(), ["ok"; 3]);
    sandbox.run("check").exits(3).says("config.toml, line");
}

#[test]
fn a_mistake_in_one_table_leaves_the_others_running() {
    for table in [
        "[probes.bad]\nkind = 'http'\nurl = 'http://x.test'\ntimout = '1s'",
        "[probes.bad]\nkind = 'http'\nurl = 'http://x.test",
        "[probes.bad]\nkind = 'command'\ncommand = ['a',",
        "[probes.bad\nkind = 'llm'",
        "[probes.bad]\nkind = 'llm'\n[probes.bad]\nkind = 'llm'",
        "[probe.bad]\nkind = 'llm'",
        "[probe.bad]\nkind = llm",
        "[probes.my 健康]\nkind = 'llm'",
        "[providers.bad]\nmodle = 'm'",
        "[jobs.bad]\nneeds = ['nothing']",
        "[[notify]]\nwebhok = 'http://x.test'",
    ] {
        assert_sound_tables_work(&format!("{SOUND_TABLES}{table}\n"));
        assert_sound_tables_work(&format!("{table}\n{SOUND_TABLES}"));
    }
}

/// Checks that `line` runs nothing, and that the mistake is recorded and told.
#[track_caller]
fn assert_disabled(configuration: &str, line: &str, code: i32) {
    name_case(configuration);
    let channel = "[[notify]]\ncommand = 'cat > ~/alert'\nafter = 1";
    let sandbox = Sandbox::with_config(&format!("{configuration}\n{channel}"));
    sandbox.run(line).exits(code);
    assert_eq!(sandbox.reasons(), ["config"]);
    assert!(sandbox.read("alert").contains("config.toml, line"));
    assert!(!sandbox.has("ran"));
}

#[test]
fn a_probe_that_a_mistake_disables_is_recorded_and_told() {
    for line in ["run it", "run --all"] {
        assert_disabled("[probes.it]\nkind = 'command'\ncomand = 'true'", line, 3);
    }
}

#[test]
fn a_probe_whose_tags_are_misspelt_is_not_passed_over() {
    for key in ["tag", "labels"] {
        let probe = format!("[probes.it]\nkind = 'command'\ncommand = 'true'\n{key} = ['smoke']");
        assert_disabled(&probe, "run --tag smoke", 3);
    }
}

#[test]
fn a_mistake_in_what_a_probe_relies_on_disables_it() {
    for configuration in [
        "[probes.it]\nkind = 'llm'\n[providers.p]\nmodle = 'm'",
        "prxy = 'none'\n[probes.it]\nkind = 'command'\ncommand = 'touch ~/ran'",
        "retention=90d\n[probes.it]\nkind = 'command'\ncommand = 'touch ~/ran'",
    ] {
        assert_disabled(configuration, "run it", 3);
    }
}

#[test]
fn a_job_that_a_mistake_disables_is_recorded_and_told() {
    for configuration in [
        "[jobs.it]\nneed = ['x']",
        "[probes.x]\nkind = 'llm'\njobs.it]\nsuperseded_by = 'x'",
        "[tasks.it]\nsuperseded_by = 'x'",
        "[[jobs]]\nname = 'it'",
        "[job.it]\nsuperseded_by = 'x'",
    ] {
        assert_disabled(configuration, "timeout --name it 5 touch ran", 125);
    }
}

#[test]
fn a_file_that_cannot_be_read_at_all_still_leaves_records_and_history() {
    let sandbox = Sandbox::with_config("this is not TOML");
    sandbox.run("timeout --name sync 5 true").exits(125);
    sandbox.run("run api").exits(3);
    sandbox.run("run --all").exits(3).says("line 1");
    assert_eq!(sandbox.reasons(), ["config", "config"]);
    sandbox.run("status").exits(3).says("sync");
}

#[test]
fn a_mistake_at_the_top_level_stops_no_job() {
    for configuration in ["retension = '1d'", "env_file = '~/unclosed'"] {
        name_case(configuration);
        let sandbox = Sandbox::with_config(configuration);
        sandbox.write("unclosed", "A='");
        sandbox
            .run("timeout --name sync 5 true")
            .exits(0)
            .says("warning");
    }
}

#[test]
fn a_hermes_job_whose_table_has_a_mistake_is_not_passed() {
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    write_hermes_home(&sandbox, &server);
    let jobs = r#"{"jobs": [{"id": "a1", "name": "digest"}]}"#;
    sandbox.write(".hermes/cron/jobs.json", jobs);

    sandbox.configure("jobs.other.expct.matches = 'Done'");
    sandbox.expect("run hermes-cron", "ok");
    sandbox.configure("jobs.digest.expct.matches = 'Done'");
    sandbox.expect("run hermes-cron", "config");
}

#[test]
fn a_mistake_shows_its_key_and_place_but_never_a_value() {
    for (line, key) in [
        ("url = \"https://hooks.example/T0/B0/SECRET\"", "url"),
        ("api_key: sk-SECRET", "api_key"),
        ("webhook = \"https://hooks.example/SECRET", "webhook"),
        ("webhook = https://hooks.example/SECRET", "webhook"),
        ("after = 'SECRET'", "after"),
        ("format = 'SECRET'", "format"),
        ("headers = ['SECRET']", "headers"),
        ("headers = { x = ['a`SECRET'] }", "headers"),
        ("https://hooks.example/SECRET?a=b", "line 2"),
        ("sk-SECRET", "line 2"),
        ("SECRET==", "line 2"),
    ] {
        name_case(line);
        let sandbox = Sandbox::with_config(&format!("[[notify]]\n{line}\n"));
        for command in ["check", "status"] {
            sandbox
                .run(command)
                .says(key)
                .says("line 2")
                .never_says("SECRET");
        }
    }
}

#[test]
fn running_a_probe_with_a_mistake_shows_no_value() {
    for keys in [
        "kind = 'SECRET'",
        "kind = 'command'\ncommand = 'true'\nexpect.not_matches = 'SECRET('",
    ] {
        name_case(keys);
        Sandbox::with_config(&format!("[probes.p]\n{keys}"))
            .run("run p")
            .exits(3)
            .never_says("SECRET");
    }
}
