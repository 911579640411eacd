//! Most of what `timeout` must do is defined by the installed GNU one.

use warden::sys::IS_MACOS;

use crate::support::{Finished, Sandbox};

pub const GNU: &str = if IS_MACOS { "gtimeout" } else { "timeout" };
pub const OURS: &str = r#""$PR" timeout"#;

/// Makes a sandbox that finds GNU's tools, also where Homebrew puts them.
pub fn with_gnu_tools() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("PATH", "/usr/bin:/bin:/opt/homebrew/bin:/usr/local/bin");
    sandbox
}

/// Checks that each script prints and exits alike with either tool. In it, `T` stands for the tool.
#[track_caller]
pub fn assert_like_gnu(scripts: &[&str]) {
    let sandbox = with_gnu_tools();
    sandbox.script("no-shebang", "echo ran $1");
    sandbox.write("not-executable", "");
    sandbox
        .sh(&format!("{GNU} --version"))
        .says("GNU coreutils");
    for script in scripts {
        let gnu = run_with(GNU, script, &sandbox);
        let ours = run_with(OURS, script, &sandbox);
        assert_eq!(
            gnu.raw_stdout, ours.raw_stdout,
            "{script}\nGNU: {gnu:?}\nours: {ours:?}"
        );
    }
}

fn run_with(tool: &str, script: &str, sandbox: &Sandbox) -> Finished {
    let script = script.replace("T ", &format!("{tool} "));
    sandbox.sh(&format!(r#"{script}; echo "exit $?""#))
}
