//! A channel is one `[[notify]]` table, ready to deliver messages.

use std::cell::Cell;
use std::time::{Duration, Instant};

use model::finding::Failure;
use model::observation::Observation;
use model::policy::alerts::Rules;
use model::secret::Secret;
use model::text::cut;
use probes::net::Destination;
use probes::resolve::Resolver;
use probes::work::Work;
use warden::id;
use warden::sys::Launch;

use super::message::{self, Message};
use super::request::{self, DELIVERY_LIMIT, without_address};
use crate::config::{NotifySettings, Service};
use crate::supervised::ProbeExecutor;

/// This many characters are quoted from what a receiver said.
const LONGEST_QUOTE: usize = 200;
/// A process that lasts, as the guard does, leaves a channel alone for this long after a delivery has failed.
pub const PAUSE_AFTER_FAILURE: Duration = Duration::from_mins(1);

pub struct Channel {
    /// This is safe to show, which a webhook's address is not.
    pub label: String,
    pub transport: Result<Transport, Failure>,
    /// Its outages are stored under this. It follows the address, so that reordering the tables repeats no alert.
    pub(super) topic: String,
    pub(super) rules: Rules,
    pub(super) failed_at: Cell<Option<Instant>>,
}

pub enum Transport {
    Webhook(Box<Webhook>),
    Command(Launch),
}

pub struct Webhook {
    pub destination: Destination,
    service: Service,
    chat_id: Option<String>,
}

/// This says why a message did not arrive. It holds no secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Undelivered(String);

impl Channel {
    /// `number` is the table's place among the others, from 1.
    pub(super) fn prepare(
        resolver: &mut Resolver,
        number: usize,
        settings: &NotifySettings,
    ) -> Self {
        let mut channel = match (&settings.webhook, &settings.command) {
            (None, Some(command)) => {
                let transport = Transport::Command(resolver.launch(command));
                Self::new(
                    format!("[[notify]] {number} (command)"),
                    &command.0.join(" "),
                    settings,
                    Ok(transport),
                )
            }
            (address, _) => {
                let address = address.as_deref().unwrap_or_default();
                let chat_id = settings.chat_id.as_ref().map(ToString::to_string);
                let identity = format!("{address}{}", chat_id.as_deref().unwrap_or_default());
                let webhook = Webhook::prepare(resolver, address, chat_id.as_deref(), settings);
                let transport = webhook.map(|webhook| Transport::Webhook(Box::new(webhook)));
                Self::new(
                    format!("[[notify]] {number} (webhook)"),
                    &identity,
                    settings,
                    transport,
                )
            }
        };
        if let Some(mistake) = &settings.mistake {
            channel.transport = Err(Failure::disabled_by(mistake));
        }
        channel
    }

    fn new(
        label: String,
        identity: &str,
        settings: &NotifySettings,
        transport: Result<Transport, Failure>,
    ) -> Self {
        let rules = settings.rules();
        let topic = format!(
            "outage {:016x}",
            id::stable_hash(&format!("{identity} {}", rules.after))
        );
        Self {
            label,
            transport,
            topic,
            rules,
            failed_at: Cell::new(None),
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.failed_at
            .get()
            .is_some_and(|at| at.elapsed() < PAUSE_AFTER_FAILURE)
    }

    pub(crate) async fn send_test(&self, executor: &ProbeExecutor<'_>) -> Result<(), Undelivered> {
        self.deliver(executor, &Message::test()).await
    }

    pub(super) async fn deliver(
        &self,
        executor: &ProbeExecutor<'_>,
        message: &Message<'_>,
    ) -> Result<(), Undelivered> {
        match &self.transport {
            Err(failure) => Err(Undelivered(failure.to_string())),
            Ok(Transport::Webhook(webhook)) => webhook.deliver(executor, message).await,
            Ok(Transport::Command(launch)) => {
                let work = Work::command(
                    launch.clone(),
                    Some(message.body(Service::Json, None).into_bytes()),
                );
                judge(&executor.run_unrecorded(&work, DELIVERY_LIMIT).await)
            }
        }
    }
}

impl Webhook {
    fn prepare(
        resolver: &mut Resolver,
        address: &str,
        chat_id: Option<&str>,
        settings: &NotifySettings,
    ) -> Result<Self, Failure> {
        let destination = resolver.secret_destination("webhook", address, &settings.headers)?;
        let service = settings
            .format
            .unwrap_or_else(|| message::service_at(&destination.url));
        let chat_id = chat_id.map(|id| resolver.expand(id)).transpose()?;
        let has_chat = chat_id.is_some()
            || destination
                .url
                .query_pairs()
                .any(|(name, _)| name == "chat_id");
        if service == Service::Telegram && !has_chat {
            return Err(Failure::config("Telegram needs a chat_id"));
        }
        Ok(Self {
            destination,
            service,
            chat_id,
        })
    }

    async fn deliver(
        &self,
        executor: &ProbeExecutor<'_>,
        message: &Message<'_>,
    ) -> Result<(), Undelivered> {
        let mut destination = self.destination.clone();
        // It goes first, so that the user's own header replaces it.
        let content_type = Secret::new(message::content_type(self.service));
        destination
            .headers
            .insert(0, ("content-type".to_owned(), content_type));
        let work = request::post(
            destination,
            message.body(self.service, self.chat_id.as_deref()),
        );
        let seen = executor.run_unrecorded(&work, DELIVERY_LIMIT).await;
        let result = match message::refusal_in(&seen.output.stdout) {
            Some(refusal) => Err(Undelivered(format!("{}: {refusal}", seen.finding.summary))),
            None => judge(&seen),
        };
        result.map_err(|Undelivered(why)| Undelivered(without_address(&why, &self.destination)))
    }
}

fn judge(seen: &Observation) -> Result<(), Undelivered> {
    if seen.reason().succeeded() {
        return Ok(());
    }
    let complaint = seen.output.stderr.trim().lines().next();
    let said = complaint.or(seen.output.stdout.trim().lines().next());
    let quote = said.map(|line| format!(": {line}")).unwrap_or_default();
    Err(Undelivered(format!(
        "{}{}",
        seen.finding.summary,
        cut::first_chars(&quote, LONGEST_QUOTE)
    )))
}
