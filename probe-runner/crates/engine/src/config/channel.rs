//! This is a `[[notify]]` table. Doc comments on the settings become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use model::policy::incidents::Rules;
use model::values::{CommandLine, Id, Span};
use schemars::JsonSchema;
use serde::Deserialize;

use super::mistake::{Mistake, Place};
use crate::services::Format;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    pub webhook: Option<String>,
    /// Gets the alert as JSON on stdin.
    pub command: Option<CommandLine>,
    /// The webhook's payload. By default its address decides.
    pub format: Option<Format>,
    /// For Telegram.
    pub chat_id: Option<Id>,
    /// For PagerDuty.
    pub routing_key: Option<String>,
    /// For a robot on DingTalk or Feishu that demands signed requests.
    pub secret: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Only probes and jobs with one of these are told here. By default all are.
    tags: Vec<String>,
    /// Failures in a row before an alert. By default 1, or 2 for a single look at a command or an address.
    after: Option<NonZeroU16>,
    /// Between reminders (default "6h"; "0" for none).
    remind: Option<Span>,
    /// This disables the table.
    #[serde(skip)]
    pub mistake: Option<String>,
}

impl NotifySettings {
    pub fn rules(&self) -> Rules {
        Rules {
            after: self.after,
            remind: self
                .remind
                .map_or(Rules::default().remind, |remind| remind.0),
            tags: self.tags.clone(),
        }
    }

    pub(super) fn contradiction(&self, place: &Place) -> Option<Mistake> {
        if self.webhook.is_some() != self.command.is_some() {
            return None;
        }
        let message = "[[notify]] needs a webhook or a command, and not both";
        Some(Mistake::at(place, message))
    }
}
