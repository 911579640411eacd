//! The `http` probe. The body goes to stdout, where the supervisor checks and keeps it like a command's output.

use std::io::Write;
use std::time::{Duration, Instant};

use hyper::http::response::Parts;
use model::expect::Need;
use model::finding::{Failure, Finding};
use model::phase::Phase;
use model::reason::Reason;
use model::text::human;
use serde::{Deserialize, Serialize};

use crate::net::charset::{ContentType, Transcoder};
use crate::net::{self, Body, Destination};
use crate::reporter::Reporter;

/// The body of a failure is only evidence, and not worth the deadline.
const ERROR_BODY_LIMIT: Duration = Duration::from_millis(500);
const UNREADABLE_ADVICE: &str =
    "No pattern can be checked on this body. See its Content-Encoding and Content-Type.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub destination: Destination,
    pub method: String,
    pub body: String,
    /// Any 2xx if empty.
    pub statuses: Vec<u16>,
    /// What the patterns on the body need, if there are any.
    pub patterns: Option<Need>,
}

/// What became of a body on its way to stdout.
struct Copied {
    size: u64,
    /// Why patterns with this need, or a greater one, cannot be checked on it.
    obstacle: Option<(Need, String)>,
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Failure> {
    let started = Instant::now();
    let response = net::send(
        &spec.destination,
        &spec.method,
        spec.body.clone().into(),
        Phase::WaitingForReply,
        reporter,
    )
    .await?;
    let (head, body) = response.into_parts();
    let status = head.status.as_u16();
    reporter.evidence("http_status", status);
    reporter.phase(Phase::ReadingBody);
    let is_expected =
        spec.statuses.contains(&status) || (spec.statuses.is_empty() && head.status.is_success());
    if !is_expected {
        let _ = tokio::time::timeout(ERROR_BODY_LIMIT, copy_to_stdout(&head, body)).await;
        return Err(unexpected_status(spec, &head));
    }
    let Copied { size, obstacle } = copy_to_stdout(&head, body).await?;
    reporter.metric("body_bytes", size);
    if let Some((need, cause)) = obstacle
        && spec.patterns >= Some(need)
    {
        return Err(
            Failure::new(Reason::Protocol, format!("HTTP {status}, but {cause}"))
                .advise(UNREADABLE_ADVICE),
        );
    }
    let took = human::duration(started.elapsed());
    Ok(Finding::new(
        Reason::Ok,
        format!("HTTP {status}, {} bytes in {took}", human::count(size)),
    ))
}

async fn copy_to_stdout(head: &Parts, mut body: Body) -> Result<Copied, Failure> {
    let content_type = ContentType::of(&head.headers);
    let mut copied = Copied {
        size: 0,
        obstacle: None,
    };
    if let Some(coding) = body.unknown_coding() {
        copied.obstacle = Some((
            Need::FindAscii,
            format!("the body is encoded as `{coding}`, which we cannot decode"),
        ));
    }
    let mut opening = Vec::new();
    while opening.len() < content_type.opening_bytes()
        && let Some(chunk) = copied.next_chunk(&mut body).await?
    {
        opening.extend_from_slice(&chunk);
    }
    let mut transcoder = content_type.transcoder(&opening).unwrap_or_else(|charset| {
        copied.obstacle = Some((
            Need::FindAscii,
            format!("the body's charset `{charset}` is not one that we know"),
        ));
        Transcoder::default()
    });
    print(&transcoder.convert(&opening, false));
    while let Some(chunk) = copied.next_chunk(&mut body).await? {
        print(&transcoder.convert(&chunk, false));
    }
    print(&transcoder.convert(&[], true));
    if transcoder.has_nul() {
        let cause = "the body is not text: it is binary, compressed, or in a charset that it does not declare";
        copied
            .obstacle
            .get_or_insert((Need::RuleOutAscii, cause.to_owned()));
    }
    if let Some(charset) = transcoder.malformed_as() {
        copied.obstacle.get_or_insert((
            Need::ReadUnicode,
            format!("the body is not valid {charset}"),
        ));
    }
    Ok(copied)
}

impl Copied {
    /// Damaged compression ends the body, and fails only a probe that has to read it.
    async fn next_chunk(&mut self, body: &mut Body) -> Result<Option<hyper::body::Bytes>, Failure> {
        match body.next_chunk().await {
            Ok(chunk) => {
                self.size += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
                Ok(chunk)
            }
            Err(damage) if damage.reason == Reason::Protocol => {
                self.obstacle = Some((Need::FindAscii, damage.summary.clone()));
                Ok(None)
            }
            Err(failure) => Err(failure),
        }
    }
}

fn print(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

fn unexpected_status(spec: &Spec, head: &Parts) -> Failure {
    let wanted = if spec.statuses.is_empty() {
        "2xx".to_owned()
    } else {
        format!("{:?}", spec.statuses)
    };
    let finding = Failure::new(
        Reason::HttpStatus,
        format!("HTTP {}, expected {wanted}", head.status),
    );
    let location = head
        .headers
        .get("location")
        .and_then(|location| spec.destination.url.join(location.to_str().ok()?).ok());
    match location.filter(|_| head.status.is_redirection()) {
        Some(to) => finding.advise(format!(
            "Redirects are not followed. Probe {}, or expect this status.",
            model::address::display(&to)
        )),
        None => finding,
    }
}
