//! Every guarded job depends on its guard. One that is down, or serves other settings than the home has, is a problem before
//! any job fails.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use model::policy::guard::failure_text;
use model::reason::Reason;
use serde_json::Value;
use url::{Position, Url};

use super::addresses::{guard_of, guarded_url};
use super::digest::digest;
use crate::cron::job::CronJob;
use crate::providers::routes;
use crate::settings::Settings;

/// A guard that gets another digest than its own in this header reads its files again before it answers.
pub const DIGEST_HEADER: &str = "x-probe-runner-hermes";
const ANSWER_LIMIT: Duration = Duration::from_secs(5);
const LONGEST_ANSWER: u64 = 8192;
/// Each of the guard's own errors has this, such as that for a path that it does not serve.
const SIGNATURE: &str = "probe-runner guard";

#[derive(Debug, thiserror::Error)]
pub enum GuardTrouble {
    #[error("the guard at {0} does not answer: {1}")]
    Down(SocketAddr, String),
    #[error("the guard at {0} cannot serve this Hermes home: {1}")]
    Unfit(SocketAddr, String),
    /// A restart would only bring the mistake into force.
    #[error("the guard at {0} has found a mistake: {1}")]
    Misconfigured(SocketAddr, String),
}

/// Asks about each provider that an active job calls through a guard, and gives the first trouble.
pub fn trouble_of_guards(settings: &Settings, jobs: &[CronJob]) -> Option<GuardTrouble> {
    let profile = &settings.profile;
    let guarded = |job| {
        Some((
            guard_of(settings, job)?,
            routes::provider_name(profile, &routes::of_job(profile, job))?,
        ))
    };
    let needed: BTreeSet<_> = jobs
        .iter()
        .filter(|job| job.is_active())
        .filter_map(guarded)
        .collect();
    needed
        .iter()
        .find_map(|(guard, provider)| require_fit(*guard, provider, &digest(settings, jobs)).err())
}

pub fn require_fit(guard: SocketAddr, provider: &str, digest: &str) -> Result<(), GuardTrouble> {
    let answer = exchange(guard, provider, digest).map_err(|error| match error.kind() {
        io::ErrorKind::WouldBlock => GuardTrouble::Down(guard, "it is silent".to_owned()),
        kind => GuardTrouble::Down(guard, kind.to_string()),
    })?;
    if !answer.contains(SIGNATURE) {
        return Err(GuardTrouble::Down(
            guard,
            "something else answers there".to_owned(),
        ));
    }
    match answer.split(' ').nth(1) {
        Some("409") => Err(GuardTrouble::Unfit(guard, cause_in(&answer))),
        Some("422") => Err(GuardTrouble::Misconfigured(guard, cause_in(&answer))),
        _ => Ok(()),
    }
}

fn cause_in(answer: &str) -> String {
    let (_, body) = answer.split_once("\r\n\r\n").unwrap_or_default();
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let message = body["error"]["message"].as_str().unwrap_or_default();
    message
        .trim_start_matches(&failure_text(Reason::Config, ""))
        .to_owned()
}

/// A stopped process still accepts connections, so only an answer will do.
fn exchange(guard: SocketAddr, provider: &str, digest: &str) -> io::Result<String> {
    let url = Url::parse(&guarded_url(guard, provider)).map_err(io::Error::other)?;
    let path = &url[Position::BeforePath..];
    let mut stream = TcpStream::connect_timeout(&guard, ANSWER_LIMIT)?;
    stream.set_read_timeout(Some(ANSWER_LIMIT))?;
    let request = format!(
        "GET {path} HTTP/1.1\r\nHost: {guard}\r\n{DIGEST_HEADER}: {digest}\r\nConnection: close\r\n\r\n"
    );
    stream.write_all(request.as_bytes())?;
    io::read_to_string(stream.take(LONGEST_ANSWER))
}
