//! One request to a provider and the reading of its reply.

use std::time::{Duration, Instant};

use hyper::http::response::Parts;
use hyper::{Response, StatusCode};
use model::finding::{Failure, Hint};
use model::metrics::Metric;
use model::phase::Phase;
use model::provider::Api;
use model::reason::Reason;
use serde_json::{Map, Value};

use super::reply::Reply;
use super::{Endpoint, failure, sse};
use crate::net::{self, Body};
use crate::reporter::{Reporter, Update};

/// For one event, one whole reply, or the text gathered from a stream.
const LARGEST_REPLY: usize = 4 << 20;
/// For a stream with its framing, which is many times the size of its text.
const LARGEST_STREAM: usize = 64 << 20;
const LARGEST_ERROR: usize = 64 << 10;
/// How long to wait for what is only nice to have: the rest of an error, or the usage after a finish reason.
const LINGER: Duration = Duration::from_secs(2);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);
const MOST_REDIRECTS: usize = 3;
const ID_HEADERS: [&str; 6] = [
    "x-request-id",
    "request-id",
    "x-ds-trace-id",
    "x-generation-id",
    "apim-request-id",
    "x-amzn-requestid",
];
/// Fields that some servers refuse, and what to send in their place.
const OPTIONAL_FIELDS: [(&str, Option<&str>); 4] = [
    ("stream_options", None),
    ("store", None),
    ("max_tokens", Some("max_completion_tokens")),
    ("max_completion_tokens", Some("max_tokens")),
];

pub struct Answer {
    pub reply: Reply,
    pub first_token: Duration,
}

pub async fn exchange(
    endpoint: &Endpoint,
    mut body: Map<String, Value>,
    request_id: &str,
    reporter: &Reporter,
) -> Result<Answer, Failure> {
    reporter.queue(&Update::ClientRequestId(request_id.to_owned()));
    endpoint.complete(&mut body);
    let mut destination = endpoint.addressed(request_id);
    let (mut adapted, mut redirects, mut first_complaint) = (Vec::new(), 0, None::<String>);
    loop {
        let bytes = serde_json::to_vec(&body).expect("the body is JSON").into();
        let started = Instant::now();
        let response = net::send(
            &destination,
            "POST",
            bytes,
            Phase::WaitingForFirstToken,
            reporter,
        )
        .await?;
        if response.status().is_redirection() {
            destination.url = redirect(&response, &destination.url, redirects)?;
            redirects += 1;
            continue;
        }
        let mut reading = Reading {
            endpoint,
            reporter,
            started,
            reply: Reply::default(),
            first_token: None,
            identified: false,
            reported: (0, started),
        };
        let failure = match reading.read(response).await {
            Ok(()) => {
                return Ok(Answer {
                    first_token: reading.first_token.unwrap_or(started.elapsed()),
                    reply: reading.reply,
                });
            }
            Err(failure) => failure,
        };
        let may_name_a_field =
            failure.reason == Reason::Config && failure.hint != Some(Hint::OutputCapReached);
        if !may_name_a_field || !adapt(&mut body, endpoint.api, &failure.summary, &mut adapted) {
            // The first complaint may have been about the field's value rather than its name.
            let earlier = first_complaint
                .filter(|_| failure.reason == Reason::Config)
                .map(|first| format!("{first}; after adapting, "));
            return Err(failure.preceded_by(&earlier.unwrap_or_default()));
        }
        first_complaint.get_or_insert(failure.summary.clone());
        reporter.evidence("adapted", adapted.clone());
    }
}

/// Drops or renames the optional field that `complaint` names, once for each.
fn adapt(
    body: &mut Map<String, Value>,
    api: Api,
    complaint: &str,
    adapted: &mut Vec<&'static str>,
) -> bool {
    let refused = OPTIONAL_FIELDS.into_iter().find(|(field, other)| {
        let named = complaint.contains(field)
            || (*field == "stream_options" && complaint.contains("include_usage"));
        named
            && body.contains_key(*field)
            && other.is_none_or(|other| api == Api::Chat && !adapted.contains(&other))
    });
    let Some((field, other)) = refused else {
        return false;
    };
    let value = body.shift_remove(field);
    body.extend(other.map(str::to_owned).zip(value));
    adapted.push(field);
    true
}

/// Only a redirect within the same origin is followed, so the key and the prompt go nowhere else.
fn redirect(
    response: &Response<Body>,
    from: &url::Url,
    earlier: usize,
) -> Result<url::Url, Failure> {
    let to = response
        .headers()
        .get("location")
        .and_then(|location| from.join(location.to_str().ok()?).ok());
    let repeats_request = matches!(
        response.status(),
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    );
    match to {
        Some(to) if repeats_request && to.origin() == from.origin() && earlier < MOST_REDIRECTS => {
            Ok(to)
        }
        to => {
            let to = to
                .as_ref()
                .map_or("nowhere".to_owned(), model::address::display);
            Err(Failure::config(format!(
                "HTTP {}: redirected to {to}, which was not followed",
                response.status().as_u16()
            ))
            .advise("If you trust that address with your key, make it the base_url."))
        }
    }
}

struct Reading<'a> {
    endpoint: &'a Endpoint,
    reporter: &'a Reporter,
    started: Instant,
    reply: Reply,
    first_token: Option<Duration>,
    identified: bool,
    /// The size of the reply when progress was last reported, and the time.
    reported: (usize, Instant),
}

impl Reading<'_> {
    async fn read(&mut self, response: Response<Body>) -> Result<(), Failure> {
        let (head, mut body) = response.into_parts();
        self.reporter.evidence("http_status", head.status.as_u16());
        self.identify(
            ID_HEADERS
                .iter()
                .find_map(|name| head.headers.get(*name)?.to_str().ok()),
        );
        let result = if head.status.is_success() {
            self.success(&mut body).await
        } else {
            Err(self.error(&head, &mut body).await)
        };
        let reply = &self.reply;
        let counts = [
            ("prompt_tokens", reply.prompt_tokens()),
            ("cached_tokens", reply.cached_tokens),
            ("output_tokens", reply.output_tokens),
        ];
        counts.into_iter().for_each(|(name, count)| {
            count
                .into_iter()
                .for_each(|count| self.reporter.metric(name, count))
        });
        for (name, text) in [
            ("finish_reason", &reply.finish_reason),
            ("served_model", &reply.model),
        ] {
            text.iter()
                .for_each(|text| self.reporter.evidence(name, text.as_str()));
        }
        result.map_err(|failure| {
            let reset = failure::limits_reset(&head.headers)
                .filter(|_| failure.reason == Reason::RateLimit);
            let retry_after = failure::retry_after(&head.headers)
                .or(failure.retry_after)
                .or(reset);
            failure.with_retry_after(retry_after)
        })
    }

    async fn error(&mut self, head: &Parts, body: &mut Body) -> Failure {
        let mut bytes = Vec::new();
        let gather = async {
            while let (true, Ok(Some(chunk))) =
                (bytes.len() < LARGEST_ERROR, body.next_chunk().await)
            {
                bytes.extend_from_slice(&chunk);
            }
        };
        let _ = tokio::time::timeout(LINGER, gather).await;
        let value: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        self.identify(value["request_id"].as_str().or(value["id"].as_str()));
        failure::from_status(head.status.as_u16(), &head.headers, &bytes)
    }

    /// Servers ignore `stream` and mislabel their content, so the first byte decides how to read.
    async fn success(&mut self, body: &mut Body) -> Result<(), Failure> {
        let (mut start, mut received) = (Vec::new(), 0);
        while "\u{feff}".as_bytes().starts_with(&start) {
            let Some(chunk) = body.next_chunk().await? else {
                return Err(Failure::new(Reason::Empty, "HTTP 200 with an empty body"));
            };
            received += chunk.len();
            within(received, LARGEST_STREAM)?;
            start.extend_from_slice(chunk.trim_ascii_start());
        }
        let start = start
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&start)
            .to_vec();
        let is_stream = [&b":"[..], b"data:", b"event:", b"id:", b"retry:", b"error:"]
            .iter()
            .any(|field| field.iter().zip(&start).all(|(a, b)| a == b));
        if is_stream {
            self.stream(&start, body).await
        } else {
            self.document(start, body).await
        }?;
        self.reply.check()
    }

    async fn document(&mut self, mut bytes: Vec<u8>, body: &mut Body) -> Result<(), Failure> {
        while let Some(chunk) = body.next_chunk().await? {
            bytes.extend_from_slice(&chunk);
            within(bytes.len(), LARGEST_REPLY)?;
        }
        match serde_json::from_slice(&bytes) {
            Ok(value) => self.absorb(&value, b"")?,
            Err(error) if error.is_eof() => {
                return Err(Failure::new(
                    Reason::Cut,
                    "the reply ends in the middle of its JSON",
                ));
            }
            Err(_) => {}
        }
        self.reply.terminated = true;
        if self.reply.is_recognised() {
            Ok(())
        } else {
            Err(foreign(&bytes))
        }
    }

    async fn stream(&mut self, start: &[u8], body: &mut Body) -> Result<(), Failure> {
        let (mut parser, mut events, mut received) =
            (sse::Parser::default(), Vec::new(), start.len());
        let (mut give_up, mut sample) = (None, Vec::new());
        parser.feed(start, &mut events);
        let mut ending = None;
        loop {
            let size_before = self.reply.size();
            for event in events.drain(..) {
                self.event(&event, ending.is_some())?;
                if self.reply.terminated {
                    break;
                }
                if sample.is_empty() && !is_keep_alive(&event) {
                    sample = event.data;
                }
            }
            if self.reply.terminated || ending.is_some() {
                break;
            }
            within(received, LARGEST_STREAM)?;
            within(parser.pending().max(self.reply.size()), LARGEST_REPLY)?;
            if self.reply.finish_reason.is_some()
                && (give_up.is_none() || self.reply.size() > size_before)
            {
                give_up = Some(Instant::now() + LINGER);
            }
            let next = match give_up {
                None => body.next_chunk().await,
                Some(time) if Instant::now() >= time => Ok(None),
                Some(time) => tokio::time::timeout_at(time.into(), body.next_chunk())
                    .await
                    .unwrap_or(Ok(None)),
            };
            if let Ok(Some(chunk)) = &next {
                received += chunk.len();
                parser.feed(chunk, &mut events);
            } else {
                parser.finish(&mut events);
                ending = Some(next);
            }
        }
        match ending {
            Some(Err(broken)) if self.reply.finish_reason.is_none() && !self.reply.terminated => {
                Err(broken)
            }
            _ if self.reply.is_recognised() || self.reply.has_output() || sample.is_empty() => {
                Ok(())
            }
            _ => Err(foreign(&sample)),
        }
    }

    /// `last` marks an event that the end of the connection may have cut short.
    fn event(&mut self, event: &sse::Event, last: bool) -> Result<(), Failure> {
        // Usually one value; more when a server leaves out the blank line between events.
        let mut values = serde_json::Deserializer::from_slice(&event.data).into_iter::<Value>();
        loop {
            if event.data[values.byte_offset()..]
                .trim_ascii_start()
                .starts_with(b"[DONE]")
            {
                self.reply.terminated = true;
                return Ok(());
            }
            match values.next() {
                Some(Ok(value)) => self.absorb(&value, &event.name)?,
                Some(Err(_)) if event.name == b"error" => {
                    return self.absorb(&String::from_utf8_lossy(&event.data).into(), b"error");
                }
                Some(Err(_))
                    if !last && !is_keep_alive(event) && self.reply.finish_reason.is_none() =>
                {
                    return Err(foreign(&event.data));
                }
                _ => return Ok(()),
            }
        }
    }

    fn absorb(&mut self, value: &Value, event_name: &[u8]) -> Result<(), Failure> {
        let result = self.reply.absorb(self.endpoint.api, value, event_name);
        if !self.identified {
            self.identify(self.reply.id.clone().as_deref());
        }
        if self.first_token.is_none() && self.reply.has_output() {
            self.first_token = Some(self.started.elapsed());
            self.reporter.time_since(Metric::FirstTokenMs, self.started);
            self.reporter.phase(Phase::ReadingAnswer);
        }
        let (size, (reported_size, reported_at)) = (self.reply.size(), self.reported);
        if size > reported_size && reported_at.elapsed() >= PROGRESS_EVERY {
            self.reported = (size, Instant::now());
            self.reporter.send(&Update::Output);
        }
        result
    }

    fn identify(&mut self, id: Option<&str>) {
        if let (false, Some(id)) = (self.identified, id) {
            self.reporter
                .send(&Update::ProviderRequestId(id.to_owned()));
            self.identified = true;
        }
    }
}

/// A bare word in place of JSON is one too.
fn is_keep_alive(event: &sse::Event) -> bool {
    event.name == b"ping"
        || event
            .data
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b" -_".contains(byte))
}

fn foreign(bytes: &[u8]) -> Failure {
    let sample = String::from_utf8_lossy(&bytes[..bytes.len().min(LARGEST_ERROR)]);
    Failure::new(
        Reason::Protocol,
        format!("HTTP 200, but not a model's reply: {sample}"),
    )
}

fn within(size: usize, limit: usize) -> Result<(), Failure> {
    if size > limit {
        return Err(Failure::new(
            Reason::Protocol,
            format!("the reply is larger than the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(())
}
