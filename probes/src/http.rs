//! The `http` probe. The body goes to stdout, where the supervisor checks and keeps it like a command's output.

use std::io::Write;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::net::{self, Destination};
use crate::{Finding, Reason, Reporter, words};

/// The body of a failure is only evidence, and not worth the deadline.
const ERROR_BODY_LIMIT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub destination: Destination,
    pub method: String,
    pub body: String,
    /// Any 2xx if empty.
    pub statuses: Vec<u16>,
}

pub async fn run(spec: &Spec, reporter: &Reporter) -> Result<Finding, Finding> {
    let started = Instant::now();
    let response =
        net::send(&spec.destination, &spec.method, spec.body.clone().into(), "waiting for the reply", reporter).await?;
    let (head, mut body) = response.into_parts();
    let status = head.status.as_u16();
    reporter.detail("http_status", status);
    reporter.phase("reading the body");
    let copy_body = async {
        let (mut stdout, mut size) = (std::io::stdout().lock(), 0);
        while let Some(chunk) = net::next_chunk(&mut body).await? {
            let _ = stdout.write_all(&chunk).and_then(|()| stdout.flush());
            size += chunk.len() as u64;
        }
        Ok::<_, Finding>(size)
    };
    if spec.statuses.contains(&status) || (spec.statuses.is_empty() && head.status.is_success()) {
        let size = copy_body.await?;
        reporter.metric("body_bytes", size);
        return Ok(Finding::new(
            Reason::Ok,
            format!("HTTP {status}, {} bytes in {}", words::count(size), words::duration(started.elapsed())),
        ));
    }
    let _ = tokio::time::timeout(ERROR_BODY_LIMIT, copy_body).await;
    let wanted = if spec.statuses.is_empty() { "2xx".to_owned() } else { format!("{:?}", spec.statuses) };
    let finding = Finding::new(Reason::HttpStatus, format!("HTTP {}, expected {wanted}", head.status));
    let location =
        head.headers.get("location").and_then(|location| spec.destination.url.join(location.to_str().ok()?).ok());
    Err(match location.filter(|_| head.status.is_redirection()) {
        Some(to) => finding
            .advise(format!("Redirects are not followed. Probe {}, or expect this status.", net::display_url(&to))),
        None => finding,
    })
}
