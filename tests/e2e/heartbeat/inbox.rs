//! These set up the probe `inbox`, whose heartbeat file is `~/beat`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::Sandbox;

pub fn with_inbox(keys: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "[probes.inbox]\nkind = 'heartbeat'\nfile = '~/beat'\n{keys}"
    ))
}

/// Makes a file look as if it was last changed this many hours ago.
pub fn backdate(sandbox: &Sandbox, name: &str, hours: u64) {
    let then = SystemTime::now() - Duration::from_hours(hours);
    let file = File::open(sandbox.path(name)).unwrap();
    file.set_modified(then).unwrap();
}
