//! The supervisor is told how a reply is coming along, so that it knows how far a killed request got.

use std::time::{Duration, Instant};

use model::metrics::Metric;
use model::phase::Phase;

use crate::llm::reply::Reply;
use crate::reporter::{Reporter, Update};

const REPORT_OUTPUT_EVERY: Duration = Duration::from_millis(100);

pub struct Progress<'a> {
    reporter: &'a Reporter,
    started: Instant,
    has_reported_id: bool,
    first_token: Option<Duration>,
    /// The reply had this size when output was last reported.
    reported_size: usize,
    reported_at: Instant,
}

impl<'a> Progress<'a> {
    pub fn new(started: Instant, reporter: &'a Reporter) -> Self {
        Self {
            reporter,
            started,
            has_reported_id: false,
            first_token: None,
            reported_size: 0,
            reported_at: started,
        }
    }

    /// An answer that showed no output has waited until now.
    pub fn time_to_first_token(&self) -> Duration {
        self.first_token.unwrap_or_else(|| self.started.elapsed())
    }

    /// Only the first id that the provider gives is reported.
    pub fn note_request_id(&mut self, id: &str) {
        if self.has_reported_id {
            return;
        }
        self.has_reported_id = true;
        self.reporter.send(Update::ProviderRequestId(id.to_owned()));
    }

    pub fn note_reply_so_far(&mut self, reply: &Reply) {
        if let Some(id) = &reply.id {
            self.note_request_id(id);
        }
        if self.first_token.is_none() && reply.has_output() {
            self.first_token = Some(self.started.elapsed());
            self.reporter.time_since(Metric::FirstTokenMs, self.started);
            self.reporter.phase(Phase::ReadingAnswer);
        }
        let size = reply.progress();
        if size > self.reported_size && self.reported_at.elapsed() >= REPORT_OUTPUT_EVERY {
            self.reported_size = size;
            self.reported_at = Instant::now();
            self.reporter.send(Update::Output);
        }
    }

    pub fn note_final_reply(&self, reply: &Reply) {
        if let Some(tokens) = reply.usage.prompt_tokens() {
            self.reporter.metric(Metric::PromptTokens, tokens);
        }
        if let Some(tokens) = reply.usage.cached_tokens {
            self.reporter.metric("cached_tokens", tokens);
        }
        if let Some(tokens) = reply.usage.output_tokens {
            self.reporter.metric(Metric::OutputTokens, tokens);
        }
        if let Some(reason) = &reply.finish_reason {
            self.reporter
                .evidence("finish_reason", reason.name.as_str());
        }
        if let Some(model) = &reply.model {
            self.reporter.evidence("served_model", model.as_str());
        }
    }
}
