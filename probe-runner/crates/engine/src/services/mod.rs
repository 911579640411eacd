//! Each service that takes alerts is one row of a table: how its address is known, what it is sent, and how it refuses.

mod payloads;
mod signing;
mod table;

use std::borrow::Cow;

use model::secret::Secret;
use model::text::suggest::did_you_mean;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

pub use self::payloads::{Account, Content, Page, Post};
use self::table::{JSON, SERVICES, Service};

/// This names a row of the table.
#[derive(Clone, Copy)]
pub struct Format(&'static Service);

impl Format {
    pub const JSON: Self = Self(&JSON);

    pub fn of_address(url: &Url) -> Self {
        let known = SERVICES.iter().find(|service| (service.is_at)(url));
        known.map_or(Self::JSON, Self)
    }

    /// Says what the service needs and has not been given, or has been given and cannot use.
    pub fn mismatch(self, account: &Account, url: &Url) -> Option<&'static str> {
        let is_unused =
            |value: &Option<Secret>, key| value.is_some() && !self.0.keys.contains(&key);
        if is_unused(&account.secret, "secret") {
            return Some("only DingTalk and Feishu take a secret");
        }
        if is_unused(&account.routing_key, "routing_key") {
            return Some("only PagerDuty takes a routing_key");
        }
        (self.0.lacks)(account, url)
    }

    pub fn longest_text(self) -> usize {
        self.0.longest_text
    }

    /// Such a service keeps each incident's state, and so gets a message for each.
    pub fn tracks_incidents(self) -> bool {
        self.0.tracks_incidents
    }

    /// Gives the requests that deliver one message, in their order.
    pub fn posts(self, content: &Content, account: &Account) -> Vec<Post> {
        (self.0.posts)(content, account)
    }

    /// Says whether the body of a successful reply is this service's way of saying no.
    pub fn is_refusal(self, body: &str) -> bool {
        (self.0.is_refusal)(body)
    }
}

fn names() -> impl Iterator<Item = &'static str> {
    SERVICES.iter().map(|service| service.name)
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let known = SERVICES
            .iter()
            .find(|service| service.name.eq_ignore_ascii_case(&name));
        known.map(Self).ok_or_else(|| {
            let listed = names().collect::<Vec<_>>().join(", ");
            D::Error::custom(format!(
                "unknown format: expected one of {listed}{}",
                did_you_mean(&name, names())
            ))
        })
    }
}

impl JsonSchema for Format {
    fn schema_name() -> Cow<'static, str> {
        "Service".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({ "type": "string", "enum": names().collect::<Vec<_>>() })
    }
}
