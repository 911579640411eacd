//! A built-in task's updates are gathered, and redacted, as they come.

use model::details::Details;
use model::finding::Finding;
use model::metrics::Metrics;
use model::phase::Phase;
use model::redact::Redactor;
use probes::reporter::{RemoteProcess, Update};
use serde_json::Value;

use super::executor::Progress;

/// This is what a task has said so far.
#[derive(Default)]
pub struct Gathered {
    pub metrics: Metrics,
    pub details: Details,
    pub remote: Option<RemoteProcess>,
    pub answer: Option<Value>,
    pub finding: Option<Finding>,
}

impl Gathered {
    pub fn add(&mut self, update: Update, redactor: &Redactor, progress: &Progress) {
        match update {
            Update::Phase(phase) => {
                let phase = match phase {
                    Phase::Other(text) => Phase::Other(redactor.line(&text)),
                    ours => ours,
                };
                progress.note_phase(&phase);
                self.details.phase = Some(phase);
            }
            Update::Metric(name, value) => {
                self.metrics.set(name, value);
                if self.metrics.first_token().is_some() {
                    progress.note_first_token();
                }
            }
            Update::Evidence(name, Value::String(text)) => {
                self.details.add_evidence(&name, redactor.line(&text));
            }
            Update::Evidence(name, value) => self.details.add_evidence(&name, value),
            Update::ClientRequestId(id) => self.details.client_request_id = Some(id),
            Update::ProviderRequestId(id) => {
                self.details.provider_request_id = Some(redactor.line(&id));
            }
            Update::LocalFault => self.details.local_fault = true,
            Update::Output => progress.note_output(),
            Update::Remote(remote) => self.remote = Some(remote),
            Update::Answer(answer) => self.answer = Some(answer),
            Update::Finding(finding) => self.finding = Some(finding),
        }
    }
}
