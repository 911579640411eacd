//! A mistake in the configuration disables its own table, is recorded, and shows no value.

use crate::support::*;

const SOUND: &str = "[probes.good]\nkind = 'command'\ncommand = 'true'\ntags = ['smoke']\n[jobs.sync]\nneeds = ['good']\n";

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
        for configuration in [format!("{SOUND}{table}\n"), format!("{table}\n{SOUND}")] {
            let sandbox = Sandbox::with_config(&configuration);
            sandbox
                .run("timeout --name sync 5 echo ran")
                .exits(0)
                .says("ran")
                .says("config.toml, line");
            sandbox.run("run good").exits(0);
            sandbox.run("status").exits(0).says("sync");
            assert_eq!(sandbox.reasons(), ["ok"; 3], "{table}");
            sandbox.run("check").exits(3).says("config.toml, line");
        }
    }
}

#[test]
fn what_a_mistake_disables_is_recorded_and_told() {
    for (configuration, line, code) in [
        (
            "[probes.it]\nkind = 'command'\ncomand = 'true'",
            "run it",
            3,
        ),
        (
            "[probes.it]\nkind = 'command'\ncomand = 'true'",
            "run --all",
            3,
        ),
        (
            "[probes.it]\nkind = 'command'\ncommand = 'true'\ntag = ['smoke']",
            "run --tag smoke",
            3,
        ),
        (
            "[probes.it]\nkind = 'llm'\n[providers.p]\nmodle = 'm'",
            "run it",
            3,
        ),
        (
            "[jobs.it]\nneed = ['x']",
            "timeout --name it 5 touch ran",
            125,
        ),
        (
            "[probes.x]\nkind = 'llm'\njobs.it]\nsuperseded_by = 'x'",
            "timeout --name it 5 touch ran",
            125,
        ),
        (
            "[tasks.it]\nsuperseded_by = 'x'",
            "timeout --name it 5 touch ran",
            125,
        ),
        (
            "[[jobs]]\nname = 'it'",
            "timeout --name it 5 touch ran",
            125,
        ),
        (
            "[probes.it]\nkind = 'command'\ncommand = 'true'\nlabels = ['smoke']",
            "run --tag smoke",
            3,
        ),
        (
            "[job.it]\nsuperseded_by = 'x'",
            "timeout --name it 5 touch ran",
            125,
        ),
        (
            "prxy = 'none'\n[probes.it]\nkind = 'command'\ncommand = 'touch ~/ran'",
            "run it",
            3,
        ),
    ] {
        let sandbox = Sandbox::with_config(&format!(
            "{configuration}\n[[notify]]\ncommand = 'cat > ~/alert'\nafter = 1"
        ));
        sandbox.run(line).exits(code);
        assert_eq!(sandbox.reasons(), ["config"], "{configuration}");
        assert!(
            sandbox.read("alert").contains("config.toml, line") && !sandbox.path("ran").exists()
        );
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
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    crate::hermes::furnish(&sandbox, &server);
    sandbox.write(
        ".hermes/cron/jobs.json",
        r#"{"jobs": [{"id": "a1", "name": "digest"}]}"#,
    );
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
        let sandbox = Sandbox::with_config(&format!("[[notify]]\n{line}\n"));
        for command in ["check", "status"] {
            sandbox
                .run(command)
                .says(key)
                .says("line 2")
                .never_says("SECRET");
        }
    }
    for line in [
        "kind = 'SECRET'",
        "kind = 'command'\ncommand = 'true'\nexpect.not_matches = 'SECRET('",
    ] {
        Sandbox::with_config(&format!("[probes.p]\n{line}"))
            .run("run p")
            .exits(3)
            .never_says("SECRET");
    }
}
