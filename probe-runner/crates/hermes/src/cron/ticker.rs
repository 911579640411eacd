//! The scheduler's ticker writes one file on every loop, and another after each clean one.

use std::path::Path;
use std::time::Duration;

use model::time::Millis;
use warden::files;

pub const HEARTBEAT_FILE: &str = "cron/ticker_heartbeat";
pub const LAST_SUCCESS_FILE: &str = "cron/ticker_last_success";

/// This is Hermes's own limit.
pub const STALE_AFTER: Duration = Duration::from_secs(200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TickerHealth {
    Ticking,
    /// An external scheduler writes no heartbeat, so this does not prove that none runs.
    NoHeartbeat,
    /// It last ran this long ago.
    Stale(Duration),
    /// Its gateway is gone, and it last ran this long ago.
    Stopped(Duration),
    /// It runs, but its last clean tick was this long ago.
    Failing(Duration),
}

#[derive(Clone, Copy, Debug)]
pub struct Heartbeat {
    pub at: Millis,
    /// Only later versions write this.
    pub pid: Option<i32>,
}

pub fn health(folder: &Path, age_of: impl Fn(Millis) -> Duration) -> TickerHealth {
    let age_of_file = |name| read(&folder.join(name)).map(|heartbeat| age_of(heartbeat.at));
    let Some(age) = age_of_file(HEARTBEAT_FILE) else {
        return TickerHealth::NoHeartbeat;
    };
    if age > STALE_AFTER {
        return TickerHealth::Stale(age);
    }
    match age_of_file(LAST_SUCCESS_FILE) {
        Some(age) if age > STALE_AFTER => TickerHealth::Failing(age),
        _ => TickerHealth::Ticking,
    }
}

pub fn heartbeat(folder: &Path) -> Option<Heartbeat> {
    read(&folder.join(HEARTBEAT_FILE))
}

/// The file starts with the seconds since the epoch.
fn read(path: &Path) -> Option<Heartbeat> {
    let text = files::read_regular_text(path, 1 << 10).ok()?;
    let mut words = text.split_whitespace();
    let seconds: f64 = words.next()?.parse().ok()?;
    Some(Heartbeat {
        at: (seconds * 1000.0) as Millis,
        pid: words.next().and_then(|pid| pid.parse().ok()),
    })
}
