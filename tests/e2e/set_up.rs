//! `init`, `check` and `schedule`.

use crate::support::*;

fn without_docker() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOCKER_HOST", "unix:///no/such/socket");
    sandbox
}

#[test]
fn init_writes_a_working_configuration_and_never_overwrites() {
    let sandbox = without_docker();
    sandbox.run("init").exits(0);
    sandbox.run("check").exits(0);
    sandbox.run("run --all").exits(0);
    sandbox.configure("# mine");
    sandbox.run("init").exits(3).says("left alone");
    assert_eq!(sandbox.read(".config/probe-runner/config.toml"), "# mine");
}

#[test]
fn init_uses_what_it_finds_and_copies_no_secret() {
    let (mut sandbox, server) = (without_docker(), serve(simulator::by_model));
    crate::hermes::furnish(&sandbox, &server);
    sandbox.write("wiki/heartbeat/in \"box.last-run", "");
    sandbox.set("https_proxy", "http://me:proxy-password@127.0.0.1:1");
    sandbox.run("init").exits(0).says("Hermes").says("a proxy");
    sandbox
        .run("run --all")
        .exits(0)
        .says("large-context")
        .says("hermes-cron")
        .says("in \"box-heartbeat");
    let written = sandbox.read(".config/probe-runner/config.toml");
    assert!(!written.contains("proxy-password") && !written.contains("sk-"));
}

#[test]
fn check_cron_shows_what_the_shell_alone_provides() {
    let mut sandbox = Sandbox::with_config(
        "providers.p = { base_url = 'https://api.test/v1', model = 'm', api_key_env = 'KEY' }
         probes.llm.kind = 'llm'
         probes.tool = { kind = 'command', command = ['mytool'] }
         probes.web = { kind = 'http', url = 'https://web.test' }",
    );
    sandbox.script("bin/mytool", "");
    sandbox.set(
        "PATH",
        format!("{}:/usr/bin:/bin", sandbox.path("bin").display()),
    );
    sandbox.set("KEY", "sk-in-the-shell");
    sandbox.set("https_proxy", "http://127.0.0.1:1");
    sandbox.run("check").exits(0).never_says("sk-in");
    sandbox
        .run("check --cron")
        .exits(3)
        .says("under cron, probe llm: the variable KEY is not set")
        .says("mytool was not found")
        .says("https://web.test/, proxy none");
    sandbox.configure("probes.tool = { kind = 'command', command = ['true'] }");
    sandbox.run("check --cron").exits(0).says("are the same");
}

/// As cron does: the five time fields go, and `\%` becomes `%`.
pub fn cron_command(line: &str) -> String {
    assert!(
        !line.replace("\\%", "").contains('%'),
        "cron would cut this line: {line}"
    );
    line.splitn(6, ' ').last().unwrap().replace("\\%", "%")
}

#[test]
fn scheduled_entries_survive_awkward_paths_and_state_their_cost() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    sandbox.write(
        "it's 100% & $odd/c.toml",
        crate::call_policy::chain(&server, &["m"]),
    );
    let schedule = |options: &str| {
        sandbox.run(&format!(
            "schedule --config \"it's 100% & \\$odd/c.toml\" {options}"
        ))
    };
    let crontab = schedule("")
        .exits(0)
        .says("720 runs and about 14.4M tokens a month")
        .stdout;
    sandbox
        .sh(&cron_command(crontab.lines().last().unwrap()))
        .exits(0)
        .says_nothing();
    sandbox.write("agent.plist", schedule("--for launchd").exits(0).stdout);
    sandbox.sh("python3 -c 'import plistlib, subprocess; p = plistlib.load(open(\"agent.plist\", \"rb\")); subprocess.check_call(p[\"ProgramArguments\"]); print(p[\"StartCalendarInterval\"])'").says("[{'Minute': ");
    assert_eq!(sandbox.reasons(), ["ok", "ok"]);
    schedule("--for systemd")
        .exits(0)
        .says("it's 100%% & $odd")
        .says("OnUnitActiveSec=3600s");
    schedule("--every 7m").exits(3).says("cron cannot");
}

fn cron_lines(sandbox: &Sandbox, options: &str) -> Vec<String> {
    let crontab = sandbox.run(&format!("schedule {options}")).exits(0).stdout;
    assert!(crontab.lines().all(|line| line.len() <= 999), "{crontab}");
    crontab
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(cron_command)
        .collect()
}

fn probe_table(name: &str, every: &str) -> String {
    format!("probes.{name} = {{ kind = 'command', command = ['true'], every = '{every}' }}\n")
}

#[test]
fn cron_lines_stay_short_and_run_each_probe_once() {
    let names: Vec<_> = (0..60)
        .map(|number| format!("a-rather-long-name-{number}"))
        .collect();
    let tables = names
        .iter()
        .zip(["5m", "1h", "90m"].iter().cycle())
        .map(|(name, every)| probe_table(name, every));
    let configuration: String = tables.collect();
    for options in [
        String::new(),
        "--every 1h".to_owned(),
        names.join(" "),
        format!("--every 1h {}", names.join(" ")),
    ] {
        let sandbox = Sandbox::with_config(&configuration);
        for line in cron_lines(&sandbox, &options) {
            sandbox.sh(&line).exits(0).says_nothing();
        }
        let mut run: Vec<_> = sandbox
            .history()
            .iter()
            .map(|record| text(&record["probe"]).to_owned())
            .collect();
        run.sort_by_key(|name| names.iter().position(|known| known == name));
        assert_eq!(run, names, "{options}");
    }
}

#[test]
fn a_probe_that_is_added_later_runs_at_its_own_pace() {
    let scheduled = probe_table("first", "1h");
    let sandbox = Sandbox::with_config(&scheduled);
    let [line] = &cron_lines(&sandbox, "")[..] else {
        panic!("not one line")
    };
    sandbox.configure(&(scheduled + &probe_table("often", "5m") + &probe_table("daily", "1d")));
    sandbox
        .sh(&format!("{line} && {line}"))
        .exits(0)
        .says_nothing();
    let runs = |name: &str| {
        sandbox
            .history()
            .iter()
            .filter(|record| record["probe"] == name)
            .count()
    };
    assert_eq!(["first", "often", "daily"].map(runs), [2, 2, 1]);
}

#[test]
fn a_rare_probe_is_on_the_calendar_so_that_sleep_does_not_skip_it() {
    let sandbox = Sandbox::with_config(&probe_table("p", "2d"));
    sandbox
        .run("schedule --for launchd")
        .exits(0)
        .says("<key>Hour</key>")
        .never_says("StartInterval");
    sandbox
        .run("schedule --for systemd")
        .exits(0)
        .says("OnCalendar=09:")
        .says("Persistent=true");
}

#[test]
fn a_scheduled_hermes_home_is_absolute() {
    let sandbox = Sandbox::new();
    sandbox
        .run("schedule --hermes-home ./h")
        .says(&format!("{}/h", sandbox.home().display()));
}

#[test]
fn completions_cover_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        Sandbox::new()
            .run(&format!("completions {shell}"))
            .exits(0)
            .says("wechat-ban");
    }
}

#[test]
fn check_finds_what_could_not_run() {
    for (configuration, cause) in [
        (
            "probes.p = { kind = 'command', command = 'nosuchtool --x' }",
            "nosuchtool was not found",
        ),
        (
            "probes.p = { kind = 'docker-exec', container = 'c', command = 'true', stdin_file = 'gone' }",
            "stdin_file",
        ),
        (
            "probes.p = { kind = 'http', url = 'http://x.test', headers.'A: b' = '' }",
            "a header's name",
        ),
        (
            "jobs.j.needs = ['wechat-ban']",
            "/no/such/socket does not exist",
        ),
        (
            "[[notify]]\nwebhook = 'http://127.0.0.1:1'\nformat = 'telegram'",
            "needs a chat_id",
        ),
        ("env_file = 'gone'", "gone does not exist"),
    ] {
        let sandbox = without_docker();
        sandbox.configure(configuration);
        sandbox.run("check").exits(3).says(cause);
    }
}
