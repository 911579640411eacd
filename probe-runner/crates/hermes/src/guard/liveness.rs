//! Every guarded job depends on its guard, so one that does not answer is a problem before any job fails.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use super::addresses::guard_of;
use crate::cron::job::CronJob;
use crate::settings::Settings;

const ANSWER_LIMIT: Duration = Duration::from_secs(5);
const LONGEST_ANSWER: u64 = 4096;
/// Each of the guard's own errors has this, such as that for a path that it does not serve.
const SIGNATURE: &str = "probe-runner guard";

/// Gives each guard that an active job needs and that does not answer, with why.
pub fn stopped_guards(settings: &Settings, jobs: &[CronJob]) -> Vec<(SocketAddr, String)> {
    if settings.profile.guarded.providers.is_empty() {
        return Vec::new();
    }
    let active = jobs.iter().filter(|job| !job.is_paused());
    let guards: BTreeSet<_> = active.filter_map(|job| guard_of(settings, job)).collect();
    let trouble_of = |guard| match ask(guard) {
        Ok(answer) if answer.contains(SIGNATURE) => None,
        Ok(_) => Some((guard, "something else answers there".to_owned())),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Some((guard, "it is silent".to_owned()))
        }
        Err(error) => Some((guard, error.kind().to_string())),
    };
    guards.into_iter().filter_map(trouble_of).collect()
}

/// A stopped process still accepts connections, so only an answer will do.
fn ask(guard: SocketAddr) -> io::Result<String> {
    let mut stream = TcpStream::connect_timeout(&guard, ANSWER_LIMIT)?;
    stream.set_read_timeout(Some(ANSWER_LIMIT))?;
    stream.write_all(
        format!("GET / HTTP/1.1\r\nHost: {guard}\r\nConnection: close\r\n\r\n").as_bytes(),
    )?;
    io::read_to_string(stream.take(LONGEST_ANSWER))
}
