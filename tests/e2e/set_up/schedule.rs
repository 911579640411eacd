//! `schedule` prints entries that cron, launchd and systemd can run.

use serde_json::Value;
use simulator::Simulator;

use crate::support::{Sandbox, column, cron_command, provider_chain, serve_by_model};

const RUN_LAUNCH_AGENT: &str = "\
import plistlib, subprocess
agent = plistlib.load(open('agent.plist', 'rb'))
subprocess.check_call(agent['ProgramArguments'])
print(agent['StartCalendarInterval'])";

const SCHEDULE_AWKWARD: &str = r#"schedule --config "it's 100% & \$odd/c.toml""#;

/// The path of the configuration needs quoting for each of the three schedulers.
fn with_an_awkward_path(server: &Simulator) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("it's 100% & $odd/c.toml", provider_chain(server, &["m"]));
    sandbox
}

/// Gives the commands in the printed crontab, none of whose lines may be too long for cron.
fn cron_commands(sandbox: &Sandbox, options: &str) -> Vec<String> {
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
fn a_cron_line_survives_an_awkward_path_and_states_its_cost() {
    let server = serve_by_model();
    let sandbox = with_an_awkward_path(&server);
    let crontab = sandbox
        .run(SCHEDULE_AWKWARD)
        .exits(0)
        .says("720 runs and about 14.4M tokens a month")
        .stdout;
    let command = cron_command(crontab.lines().last().unwrap());
    sandbox.sh(&command).exits(0).says_nothing();
    assert_eq!(sandbox.reasons(), ["ok"]);
}

#[test]
fn a_launch_agent_survives_an_awkward_path() {
    let server = serve_by_model();
    let sandbox = with_an_awkward_path(&server);
    let line = format!("{SCHEDULE_AWKWARD} --for launchd");
    sandbox.write("agent.plist", sandbox.run(&line).exits(0).stdout);
    sandbox.write("launchd.py", RUN_LAUNCH_AGENT);
    sandbox.sh("python3 launchd.py").says("[{'Minute': ");
    assert_eq!(sandbox.reasons(), ["ok"]);
}

#[test]
fn a_systemd_unit_escapes_an_awkward_path() {
    let server = serve_by_model();
    with_an_awkward_path(&server)
        .run(&format!("{SCHEDULE_AWKWARD} --for systemd"))
        .exits(0)
        .says("it's 100%% & $odd")
        .says("OnUnitActiveSec=3600s");
}

#[test]
fn an_interval_that_cron_cannot_keep_is_refused() {
    let server = serve_by_model();
    with_an_awkward_path(&server)
        .run(&format!("{SCHEDULE_AWKWARD} --every 7m"))
        .exits(3)
        .says("cron cannot");
}

#[test]
fn cron_lines_stay_short_and_run_each_probe_once() {
    let names: Vec<_> = (0..60)
        .map(|index| format!("a-rather-long-name-{index}"))
        .collect();
    let mut configuration = String::new();
    for (name, every) in names.iter().zip(["5m", "1h", "90m"].iter().cycle()) {
        configuration += &probe_table(name, every);
    }
    let by_name = names.join(" ");
    for options in ["", "--every 1h", &by_name, &format!("--every 1h {by_name}")] {
        let sandbox = Sandbox::with_config(&configuration);
        for command in cron_commands(&sandbox, options) {
            sandbox.sh(&command).exits(0).says_nothing();
        }
        let history = Value::from(sandbox.history());
        let mut recorded = column(&history, "probe");
        recorded.sort_by_key(|probe| names.iter().position(|name| name == probe));
        assert_eq!(recorded, names, "{options}");
    }
}

#[test]
fn a_probe_that_is_added_later_runs_at_its_own_pace() {
    let first = probe_table("first", "1h");
    let sandbox = Sandbox::with_config(&first);
    let [command] = &cron_commands(&sandbox, "")[..] else {
        panic!("not exactly one line");
    };

    let tables = [
        first,
        probe_table("often", "5m"),
        probe_table("daily", "1d"),
    ];
    sandbox.configure(&tables.concat());
    sandbox
        .sh(&format!("{command} && {command}"))
        .exits(0)
        .says_nothing();
    assert_eq!(sandbox.count_records_of("first"), 2);
    assert_eq!(sandbox.count_records_of("often"), 2);
    assert_eq!(sandbox.count_records_of("daily"), 1);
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
    let absolute = format!("{}/h", sandbox.home().display());
    sandbox.run("schedule --hermes-home ./h").says(&absolute);
}

#[test]
fn a_name_that_is_given_twice_is_scheduled_once() {
    let sandbox = Sandbox::with_config(&provider_chain(&serve_by_model(), &["m"]));
    let once = sandbox.run("schedule large-context").exits(0);
    let twice = sandbox.run("schedule large-context large-context").exits(0);
    assert_eq!(twice.stdout, once.stdout);
}
