//! The C programs in this folder are compiled when a test first needs them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::repository::repository_path;
use super::sandbox::Sandbox;

/// This program misbehaves as its argument says. `actor.c` lists the acts.
pub static ACTOR: LazyLock<PathBuf> = LazyLock::new(|| compile("actor", &[]));

static FAKE_CLOCK: LazyLock<PathBuf> =
    LazyLock::new(|| compile("fake_clock", &["-shared", "-fPIC"]));

impl Sandbox {
    /// Makes a sandbox that has `./actor`.
    pub fn with_actor() -> Self {
        let sandbox = Self::new();
        sandbox.adopt(&ACTOR);
        sandbox
    }

    /// Makes a sandbox whose programs read the clock in `fake_clock.c`. Only Linux allows that.
    pub fn with_fake_clock(configuration: &str) -> Self {
        let mut sandbox = Self::with_config(configuration);
        sandbox.set("LD_PRELOAD", FAKE_CLOCK.display());
        sandbox
    }
}

fn compile(name: &str, flags: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Another test process may be running the program, so it is replaced in one step.
    let fresh = folder.join(format!("{name}-{}", std::process::id()));
    let status = Command::new("cc")
        .args(["-Wall", "-Werror"])
        .arg(repository_path(&format!("tests/support/{name}.c")))
        .arg("-o")
        .arg(&fresh)
        .args(flags)
        .status()
        .unwrap();
    assert!(status.success(), "{name}.c does not compile");
    let program = folder.join(name);
    fs::rename(fresh, &program).unwrap();
    program
}
