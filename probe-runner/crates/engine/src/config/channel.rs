//! This is a `[[notify]]` table. Doc comments on the settings become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use model::policy::alerts;
use model::time::HOUR;
use model::values::{CommandLine, Id, Span};
use schemars::JsonSchema;
use serde::Deserialize;

use super::mistake::{Mistake, Place};

pub const DEFAULT_ALERT_RULES: alerts::Rules = alerts::Rules {
    after: 2,
    remind: HOUR.saturating_mul(6),
};

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    pub webhook: Option<String>,
    /// Gets the alert as JSON on stdin.
    pub command: Option<CommandLine>,
    /// The webhook's payload. By default its address decides.
    pub format: Option<Service>,
    /// For Telegram.
    pub chat_id: Option<Id>,
    pub headers: BTreeMap<String, String>,
    /// Bad runs in a row before an alert (default 2).
    after: Option<NonZeroU16>,
    /// Between reminders (default "6h"; "0" for none).
    remind: Option<Span>,
    /// This disables the table.
    #[serde(skip)]
    pub mistake: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Json,
    Slack,
    Feishu,
    Wecom,
    Telegram,
    Ntfy,
}

impl NotifySettings {
    pub fn rules(&self) -> alerts::Rules {
        let mut rules = DEFAULT_ALERT_RULES;
        if let Some(after) = self.after {
            rules.after = after.get().into();
        }
        if let Some(remind) = self.remind {
            rules.remind = remind.0;
        }
        rules
    }

    pub(super) fn contradiction(&self, place: &Place) -> Option<Mistake> {
        if self.webhook.is_some() != self.command.is_some() {
            return None;
        }
        let message = "[[notify]] needs a webhook or a command, and not both";
        Some(Mistake::at(place, message))
    }
}
