//! Only the job's own process counts as the job.

use super::inbox::{backdate, with_inbox};
use crate::support::Sandbox;

/// The probe looks at every process on the machine, so each test needs a name of its own.
fn watching(name: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "probes.{name} = {{ kind = 'heartbeat', file = '~/beat', process = '{name}' }}"
    ))
}

#[test]
fn our_own_processes_and_shell_never_count_as_the_job() {
    let sandbox = watching("odd_pipeline");
    let check = r#""$PR" run odd_pipeline | (cat; true)"#;
    sandbox.script("check_odd_pipeline.sh", check);
    for script in [
        "sh check_odd_pipeline.sh; true",
        r#""$PR" run odd_pipeline | tee odd_pipeline.log"#,
        "sh check_odd_pipeline.sh | tee odd_pipeline.log",
    ] {
        sandbox.sh(script).says("zombie");
    }
}

#[test]
fn a_job_that_our_own_shell_started_does_count() {
    let sandbox = watching("rare_pipeline");
    sandbox.script("rare_pipeline.sh", "echo > up; read -r _ < stop");
    let script =
        r#"mkfifo up stop; sh rare_pipeline.sh & cat up; "$PR" run rare_pipeline; echo > stop"#;
    sandbox.sh(script).says("stuck");
}

#[test]
fn a_pid_file_is_believed_only_for_a_process_older_than_it() {
    let sandbox = with_inbox("pid_file = '~/pid'");
    sandbox.expect("run inbox", "zombie");
    sandbox.write("pid", format!("{}\r\n", std::process::id()));
    sandbox.expect("run inbox", "stuck");
    backdate(&sandbox, "pid", 99);
    sandbox.expect("run inbox", "zombie");
}
