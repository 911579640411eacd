//! The scheduler's ticker writes one file on every loop, and another after each clean one.

use std::path::Path;
use std::time::Duration;

use model::time::Millis;
use warden::files;

pub const HEARTBEAT_FILE: &str = "cron/ticker_heartbeat";
pub const LAST_SUCCESS_FILE: &str = "cron/ticker_last_success";

/// This is Hermes's own limit.
const STALE_AFTER: Duration = Duration::from_secs(200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TickerHealth {
    Ticking,
    /// An external scheduler writes no heartbeat, so this does not prove that none runs.
    NoHeartbeat,
    /// It last ran this long ago.
    Stale(Duration),
    /// It runs, but its last clean tick was this long ago.
    Failing(Duration),
}

pub fn health(folder: &Path, age_of: impl Fn(Millis) -> Duration) -> TickerHealth {
    let age_of_file = |name| read_time(&folder.join(name)).map(&age_of);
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

/// The file starts with the seconds since the epoch, and later versions add a pid.
fn read_time(path: &Path) -> Option<Millis> {
    let text = files::read_regular_text(path, 1 << 10).ok()?;
    let seconds: f64 = text.split_whitespace().next()?.parse().ok()?;
    Some((seconds * 1000.0) as Millis)
}
