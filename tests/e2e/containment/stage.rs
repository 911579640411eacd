//! A stage runs one act of `actor.c`, through one of our commands, as one user.

use crate::support::{ACTOR, Running, Sandbox, is_root, name_case};

/// A one-second timeout and its kill delay add up to this.
pub const LIMITS_MS: u64 = 1300;

/// `timeout` leaves what these acts start running, unless it is told not to.
const DAEMON_ACTS: [&str; 2] = ["leaves-a-daemon", "forks-into-new-sessions"];

#[derive(Clone, Copy, Debug)]
pub enum Subcommand {
    Run,
    Timeout,
}

pub struct Stage {
    pub sandbox: Sandbox,
    pub subcommand: Subcommand,
    /// This command line runs the act.
    pub line: String,
}

impl Stage {
    /// Gives a stage for each subcommand, as this user and, if that is root, as an ordinary one.
    pub fn all(act: &str, timeout_seconds: u32) -> impl Iterator<Item = Self> {
        let mut sandbox_makers: Vec<fn() -> Sandbox> = vec![Sandbox::new];
        if is_root() {
            sandbox_makers.push(Sandbox::unprivileged);
        }
        sandbox_makers
            .into_iter()
            .flat_map(move |make| Self::in_sandboxes(make, act, timeout_seconds))
    }

    /// Gives a stage for each subcommand, in a sandbox of its own.
    pub fn in_sandboxes(
        make: fn() -> Sandbox,
        act: &str,
        timeout_seconds: u32,
    ) -> impl Iterator<Item = Self> {
        [Subcommand::Run, Subcommand::Timeout]
            .into_iter()
            .map(move |subcommand| Self::new(make(), subcommand, act, timeout_seconds))
    }

    fn new(sandbox: Sandbox, subcommand: Subcommand, act: &str, timeout_seconds: u32) -> Self {
        // An ordinary user has a copy of the binary, so its path tells the two users apart.
        name_case((act, subcommand, &sandbox.binary));
        sandbox.adopt(&ACTOR);
        sandbox.configure(&format!(
            "[probes.act]
             kind = 'command'
             command = ['./actor', '{act}']
             cwd = '~'
             timeout = '{timeout_seconds}s'
             kill_after = '300ms'"
        ));
        let line = match subcommand {
            Subcommand::Run => "run act".to_owned(),
            Subcommand::Timeout if DAEMON_ACTS.contains(&act) => {
                format!("timeout -k 0.3 --kill-leftovers {timeout_seconds} ./actor {act}")
            }
            Subcommand::Timeout => format!("timeout -k 0.3 {timeout_seconds} ./actor {act}"),
        };
        Self {
            sandbox,
            subcommand,
            line,
        }
    }

    /// Starts the act, and waits until it is in position.
    pub fn start(&self) -> Running {
        let running = self.sandbox.start(&self.line);
        self.sandbox.await_file("ready");
        running
    }

    /// Checks that no process is left, and that there is one record, with this reason.
    #[track_caller]
    pub fn assert_ended_as(&self, reason: &str) {
        self.sandbox.assert_deserted();
        assert_eq!(self.sandbox.reasons(), [reason]);
    }
}

#[track_caller]
pub fn assert_contained(act: &str, reason: &str) {
    assert_contained_behind("", act, reason);
}

/// `wrapper` is a command that changes what we inherit, and then becomes us.
#[track_caller]
pub fn assert_contained_behind(wrapper: &str, act: &str, reason: &str) {
    for Stage { sandbox, line, .. } in Stage::all(act, 1) {
        sandbox
            .sh(&format!(r#"exec {wrapper} "$PR" {line}"#))
            .bounded_by(LIMITS_MS);
        sandbox.assert_deserted();
        let [record] = &sandbox.history()[..] else {
            panic!("not exactly one record");
        };
        assert_eq!(record["reason"], reason, "{record:#}");
        assert_eq!(record["process"]["cleanup"], "confirmed", "{record:#}");
    }
}
