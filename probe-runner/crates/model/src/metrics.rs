//! A run measures numbers, each under a name.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Number;

/// These are the metrics that are read back. A probe may report others, which are only shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    FirstTokenMs,
    PromptTokens,
    OutputTokens,
    PromptChars,
    CertDaysLeft,
}

impl AsRef<str> for Metric {
    fn as_ref(&self) -> &str {
        match self {
            Self::FirstTokenMs => "first_token_ms",
            Self::PromptTokens => "prompt_tokens",
            Self::PromptChars => "prompt_chars",
            Self::OutputTokens => "output_tokens",
            Self::CertDaysLeft => "cert_days_left",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Metrics(BTreeMap<String, Number>);

impl Metrics {
    pub fn set(&mut self, name: impl AsRef<str>, value: impl Into<Number>) {
        self.0.insert(name.as_ref().to_owned(), value.into());
    }

    pub fn get(&self, metric: Metric) -> Option<&Number> {
        self.0.get(metric.as_ref())
    }

    pub fn count(&self, metric: Metric) -> Option<u64> {
        self.get(metric)?.as_u64()
    }

    pub fn first_token(&self) -> Option<Duration> {
        self.count(Metric::FirstTokenMs).map(Duration::from_millis)
    }

    /// Gives what the provider says that it read and wrote, if it says what it read.
    pub fn reported_tokens(&self) -> Option<u64> {
        let read = self.count(Metric::PromptTokens)?;
        let written = self.count(Metric::OutputTokens).unwrap_or(0);
        Some(read.saturating_add(written))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Number)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}
