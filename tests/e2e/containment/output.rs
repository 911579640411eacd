//! Neither the amount of output nor its reader can loosen a bound.

use std::io;

use nix::libc::SIGPIPE;

use super::stage::{LIMITS_MS, Stage, Subcommand};

#[test]
fn a_stalled_reader_does_not_delay_the_deadline() {
    for stage in Stage::all("floods", 1) {
        let (_unread, writer) = io::pipe().unwrap();
        let mut command = stage.sandbox.command(&stage.line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        stage
            .sandbox
            .spawn(&mut command)
            .finish()
            .bounded_by(LIMITS_MS);
        stage.assert_ended_as("deadline");
    }
}

#[test]
fn a_reader_that_went_away_changes_no_verdict() {
    for stage in Stage::all("floods", 1) {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = stage.sandbox.command(&stage.line);
        let finished = stage.sandbox.spawn(command.stdout(writer)).finish();
        match stage.subcommand {
            Subcommand::Run => {
                finished.exits(2);
                stage.assert_ended_as("deadline");
            }
            Subcommand::Timeout => {
                finished.exits(-SIGPIPE);
                stage.assert_ended_as("signal");
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod memory {
    use std::fs;

    use nix::libc::SIGTERM;

    use crate::support::{Sandbox, wait_until};

    const LIMIT_KIB: u64 = 6 << 10;

    fn status_field(pid: i32, name: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let value = status.lines().find_map(|line| line.strip_prefix(name));
        let amount = value.unwrap().split_whitespace().next();
        amount.unwrap().parse().unwrap()
    }

    /// The unoptimised test build's own code is larger than the limit, so it is left out.
    fn peak_kib(pid: i32) -> u64 {
        status_field(pid, "VmHWM:") - status_field(pid, "RssFile:")
    }

    #[test]
    fn a_gigabyte_of_output_takes_no_memory() {
        for script in [
            r#"exec "$PR" run --expect Done -- ./actor writes-a-gigabyte"#,
            r#""$PR" timeout 60 ./actor writes-a-gigabyte | cat >/dev/null"#,
        ] {
            let sandbox = Sandbox::with_actor();
            let running = sandbox.start_sh(script);
            sandbox.await_file("written");
            let peaks: Vec<_> = sandbox
                .processes()
                .iter()
                .map(|process| peak_kib(process.pid))
                .collect();
            running.signal_group(SIGTERM);
            wait_until("the end", || sandbox.is_deserted());

            assert!(peaks.len() >= 3, "{script}: {peaks:?}");
            assert!(
                peaks.iter().all(|peak| *peak < LIMIT_KIB),
                "{script}: {peaks:?}"
            );
        }
    }
}
