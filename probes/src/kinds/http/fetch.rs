//! The `http` probe sends one request and judges its status. The supervisor checks the patterns on the body.

use std::time::{Duration, Instant};

use hyper::StatusCode;
use hyper::http::response::Parts;
use model::expect::Need;
use model::finding::{Failure, Finding};
use model::phase::Phase;
use model::reason::Reason;
use model::text::human;
use serde::{Deserialize, Serialize};

use super::print::print_body;
use crate::net::{self, Destination};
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
    /// An empty list accepts any 2xx.
    pub statuses: Vec<u16>,
    /// This is what the patterns on the body need, if there are any.
    pub patterns: Option<Need>,
}

impl Spec {
    fn expects(&self, status: StatusCode) -> bool {
        if self.statuses.is_empty() {
            return status.is_success();
        }
        self.statuses.contains(&status.as_u16())
    }
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Failure> {
    let started = Instant::now();
    let response = net::Pool::default()
        .send(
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
    if !spec.expects(head.status) {
        let _ = tokio::time::timeout(ERROR_BODY_LIMIT, print_body(&head.headers, body)).await;
        return Err(unexpected_status(spec, &head));
    }
    let printed = print_body(&head.headers, body).await?;
    reporter.metric("body_bytes", printed.size);
    if let Some(flaw) = printed.flaw
        && spec.patterns.is_some_and(|need| flaw.defeats(need))
    {
        let summary = format!("HTTP {status}, but {flaw}");
        return Err(Failure::new(Reason::Protocol, summary).advise(UNREADABLE_ADVICE));
    }

    let size = human::count(printed.size);
    let took = human::duration(started.elapsed());
    let summary = format!("HTTP {status}, {size} bytes in {took}");
    Ok(Finding::new(Reason::Ok, summary))
}

fn unexpected_status(spec: &Spec, head: &Parts) -> Failure {
    let wanted = if spec.statuses.is_empty() {
        "2xx".to_owned()
    } else {
        format!("{:?}", spec.statuses)
    };
    let summary = format!("HTTP {}, expected {wanted}", head.status);
    let failure = Failure::new(Reason::HttpStatus, summary);
    if head.status.is_redirection()
        && let Some(target) = net::location(&head.headers, &spec.destination.url)
    {
        let target = model::address::display(&target);
        return failure.advise(format!(
            "Redirects are not followed. Probe {target}, or expect this status."
        ));
    }
    failure
}
