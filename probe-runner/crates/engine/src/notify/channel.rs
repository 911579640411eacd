//! A channel is one `[[notify]]` table, ready to deliver messages.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use model::finding::Failure;
use model::observation::Observation;
use model::secret::Secret;
use model::text::cut;
use probes::net::Destination;
use probes::resolve::Resolver;
use probes::work::{Work, find_program};
use warden::sys::Launch;

use super::message;
use super::request::{self, DELIVERY_LIMIT, without_address};
use super::subscription::Subscription;
use crate::config::NotifySettings;
use crate::services::{Account, Content, Format, Post};
use crate::supervised::ProbeExecutor;

/// This many characters are quoted from what a receiver said.
const LONGEST_QUOTE: usize = 200;
/// A process leaves a channel alone for this long after a delivery has failed.
pub const PAUSE_AFTER_FAILURE: Duration = Duration::from_mins(1);

pub struct Channel {
    /// This is safe to show, which a webhook's address is not.
    pub label: String,
    pub transport: Result<Transport, Failure>,
    /// It can deliver, but is probably not set up as it was meant to be.
    pub doubt: Option<String>,
    pub(super) subscription: Subscription,
    last_failure: RefCell<Option<(Instant, Undelivered)>>,
}

pub enum Transport {
    Webhook(Box<Webhook>),
    Command(Launch),
}

pub struct Webhook {
    pub destination: Destination,
    format: Format,
    account: Account,
}

/// This says why a message did not arrive. It holds no secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Undelivered(String);

impl Channel {
    /// `number` is the table's place among the others, from 1.
    pub(super) fn prepare(
        resolver: &mut Resolver,
        number: usize,
        settings: &NotifySettings,
        subscription: Subscription,
    ) -> Self {
        let mut doubt = None;
        let (sort, mut transport) =
            if let (None, Some(command)) = (&settings.webhook, &settings.command) {
                let launch = resolver.launch(command);
                doubt = find_program(&launch)
                    .err()
                    .map(|missing| missing.to_string());
                ("command", Ok(Transport::Command(launch)))
            } else {
                let webhook = Webhook::prepare(resolver, settings);
                (
                    "webhook",
                    webhook.map(|webhook| Transport::Webhook(Box::new(webhook))),
                )
            };
        if let Some(mistake) = &settings.mistake {
            transport = Err(Failure::disabled_by(mistake));
        }
        Self {
            label: format!("[[notify]] {number} ({sort})"),
            transport,
            doubt,
            subscription,
            last_failure: RefCell::default(),
        }
    }

    pub(super) fn format(&self) -> Format {
        match &self.transport {
            Ok(Transport::Webhook(webhook)) => webhook.format,
            Ok(Transport::Command(_)) | Err(_) => Format::JSON,
        }
    }

    /// Says why a delivery has failed, if one did so lately that no other is to be tried yet.
    pub(super) fn recent_failure(&self) -> Option<Undelivered> {
        let (at, why) = self.last_failure.borrow().clone()?;
        (at.elapsed() < PAUSE_AFTER_FAILURE).then_some(why)
    }

    pub(crate) async fn send_test(&self, executor: &ProbeExecutor<'_>) -> Result<(), Undelivered> {
        self.deliver(executor, &message::test(), Instant::now() + DELIVERY_LIMIT)
            .await
    }

    pub(super) async fn deliver(
        &self,
        executor: &ProbeExecutor<'_>,
        content: &Content,
        give_up: Instant,
    ) -> Result<(), Undelivered> {
        let result = match &self.transport {
            Err(failure) => Err(Undelivered(failure.to_string())),
            Ok(Transport::Webhook(webhook)) => webhook.deliver(executor, content, give_up).await,
            Ok(Transport::Command(launch)) => {
                let work =
                    Work::command(launch.clone(), Some(content.json.to_string().into_bytes()));
                judge(&executor.run_unrecorded(&work, time_left(give_up)).await)
            }
        };
        if let Err(why) = &result {
            self.last_failure
                .replace(Some((Instant::now(), why.clone())));
        }
        result
    }
}

impl Webhook {
    fn prepare(resolver: &mut Resolver, settings: &NotifySettings) -> Result<Self, Failure> {
        let address = settings.webhook.as_deref().unwrap_or_default();
        let destination = resolver.secret_destination("webhook", address, &settings.headers)?;
        let format = settings
            .format
            .unwrap_or_else(|| Format::of_address(&destination.url));
        let chat_id = settings
            .chat_id
            .as_ref()
            .map(|id| resolver.expand(&id.to_string()));
        let account = Account {
            chat_id: chat_id.transpose()?,
            routing_key: secret_from(resolver, settings.routing_key.as_deref())?,
            secret: secret_from(resolver, settings.secret.as_deref())?,
        };
        if let Some(mismatch) = format.mismatch(&account, &destination.url) {
            return Err(Failure::config(mismatch));
        }
        Ok(Self {
            destination,
            format,
            account,
        })
    }

    async fn deliver(
        &self,
        executor: &ProbeExecutor<'_>,
        content: &Content,
        give_up: Instant,
    ) -> Result<(), Undelivered> {
        for post in self.format.posts(content, &self.account) {
            let seen = executor
                .run_unrecorded(&self.work_for(post), time_left(give_up))
                .await;
            let result = if self.format.is_refusal(&seen.output.stdout) {
                Err(complaint_in(&seen))
            } else {
                judge(&seen)
            };
            result.map_err(|Undelivered(why)| {
                Undelivered(without_address(&why, &self.destination))
            })?;
        }
        Ok(())
    }

    fn work_for(&self, post: Post) -> Work {
        let mut destination = self.destination.clone();
        // It goes first, so that the user's own header replaces it.
        destination.headers.insert(
            0,
            ("content-type".to_owned(), Secret::new(post.content_type)),
        );
        for (name, value) in &post.query {
            request::set_parameter(&mut destination.url, name, value);
        }
        request::post(destination, post.body)
    }
}

fn secret_from(resolver: &mut Resolver, written: Option<&str>) -> Result<Option<Secret>, Failure> {
    let Some(written) = written else {
        return Ok(None);
    };
    let value = resolver.expand(written)?;
    resolver.redactor.add(value.trim());
    Ok(Some(Secret::new(value.trim())))
}

/// A limit of zero would be no limit.
fn time_left(give_up: Instant) -> Duration {
    give_up
        .saturating_duration_since(Instant::now())
        .max(Duration::from_millis(1))
}

fn judge(seen: &Observation) -> Result<(), Undelivered> {
    if seen.reason().succeeded() {
        Ok(())
    } else {
        Err(complaint_in(seen))
    }
}

fn complaint_in(seen: &Observation) -> Undelivered {
    let mut said = seen.output.stderr.trim();
    if said.is_empty() {
        said = seen.output.stdout.trim();
    }
    let words: Vec<_> = cut::first_chars(said, LONGEST_QUOTE)
        .split_whitespace()
        .collect();
    if words.is_empty() {
        return Undelivered(seen.finding.summary.clone());
    }
    Undelivered(format!("{}: {}", seen.finding.summary, words.join(" ")))
}
