//! A sighting is one result, as the policy sees it.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

use crate::kind::Kind;
use crate::metrics::Metric;
use crate::policy::guard::GuardCall;
use crate::reason::Reason;
use crate::record::{Attempt, Record, Role};
use crate::time::Millis;
use crate::watch::{ProviderSite, Source, Watch, WatchKey};

/// A person at a terminal sends these.
const KEYBOARD_SIGNALS: [&str; 2] = ["INT", "QUIT"];

#[derive(Clone, Debug)]
pub struct Sighting {
    pub(super) key: WatchKey,
    pub(super) watch: Watch,
    pub(super) record_id: String,
    pub(super) started: Millis,
    pub(super) ended: Millis,
    pub(super) reason: Reason,
    pub(super) grade: Grade,
    /// A second look would add nothing to this failure.
    pub(super) is_conclusive: bool,
    pub(super) topic: Topic,
    pub(super) part: Part,
    /// Only the last failure of a Hermes job has one.
    pub(super) repair: Option<Repair>,
    pub(super) cause: Option<Cause>,
    /// This is its cause if its root turns out not to be to blame.
    own_cause: Option<Cause>,
    pub(super) request: Option<Request>,
    /// A job failed because this did.
    pub(super) root: Option<Box<Sighting>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Grade {
    Pass,
    Warning,
    Failure,
    Offline,
    Unjudged,
}

/// All the trouble of one topic is one incident.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Failure(WatchKey),
    Provider(ProviderSite),
    Warning(WatchKey),
    /// Hermes's jobs complete, but only on a fallback of this provider.
    Fallback(ProviderSite),
    Overdue(WatchKey),
    Offline,
}

/// This is the part that a watch plays in an incident.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// The incident lasts until it passes.
    Lead,
    /// It may not run again for a day, or ever, so the incident does not wait for it if there is a lead.
    Follower,
}

/// This says who is to make a Hermes job's failure good.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Repair {
    ByRerun,
    ByPerson,
}

/// Each cause is told once in an incident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cause {
    /// A provider that is down fails in several ways by turns, and they all call for the same.
    Unavailable,
    Reason(Reason),
    /// A program's output has named it, as with a full disk.
    Named(Reason, String),
}

/// This is what was asked of a provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Request {
    pub model: String,
    pub chars: u64,
}

impl Cause {
    /// Says whether somebody who knows of this would learn nothing from `later`.
    pub fn covers(&self, later: &Self) -> bool {
        match (self, later) {
            (Self::Named(told, _), Self::Reason(reason)) => told == reason,
            _ => self == later,
        }
    }
}

impl Sighting {
    /// `root` is the record that a job's `caused_by` names. Gives `None` for a record that says nothing of any watch.
    pub fn of(record: &Record, root: Option<&Record>) -> Option<Self> {
        let mut sighting = Self::under(record.watch.clone()?, record)?;
        if let Some(root) = root {
            sighting.follow(root);
        }
        Some(sighting)
    }

    pub(super) fn under(watch: Watch, record: &Record) -> Option<Self> {
        let reason = match GuardCall::of(record) {
            Some(call) => call.provider_reason()?,
            None => record.reason,
        };
        if reason == Reason::Overlap {
            return None;
        }
        let key = watch.key(&record.probe);
        let grade = grade_of(reason, record);
        let provider = watch.aim.as_ref().and_then(|aim| aim.provider.clone());
        let is_hermes_job = watch.source() == Source::Hermes;
        let is_providers_doing =
            reason.failed() || (record.kind == Kind::GUARD && reason == Reason::Blocked);
        let topic = match (grade, provider) {
            (Grade::Warning, Some(provider)) if is_hermes_job => Topic::Fallback(provider),
            (Grade::Warning, _) => Topic::Warning(key.clone()),
            (Grade::Offline, _) => Topic::Offline,
            (_, Some(provider)) if is_providers_doing => Topic::Provider(provider),
            _ => Topic::Failure(key.clone()),
        };
        let repair = repair_of(record);
        let own_cause = match record.named_cause() {
            Some(words) => Some(Cause::Named(reason, words.to_owned())),
            None => cause_of(reason, &topic),
        };
        Some(Self {
            is_conclusive: watch.settled || is_conclusive(reason, record),
            part: match watch.source() {
                Source::Override => Part::Follower,
                // A provider's incident waits for the re-runs, but not for what only a person can mend.
                Source::Hermes
                    if matches!(topic, Topic::Provider(_)) && repair != Some(Repair::ByRerun) =>
                {
                    Part::Follower
                }
                Source::File | Source::Caller | Source::Client | Source::Hermes => Part::Lead,
            },
            cause: own_cause.clone(),
            own_cause,
            request: request_of(record),
            record_id: record.id.clone(),
            started: record.started_at.0,
            ended: record.ended_at(),
            root: None,
            key,
            repair,
            watch,
            reason,
            grade,
            topic,
        })
    }

    /// Makes a job's failure a part of the trouble that caused it.
    fn follow(&mut self, root: &Record) {
        if let Some(root) = Self::of(root, None) {
            if root.grade == Grade::Pass {
                return;
            }
            if matches!(root.grade, Grade::Offline | Grade::Unjudged) {
                self.grade = root.grade;
            }
            self.topic = root.topic.clone();
            self.cause.clone_from(&root.cause);
            self.root = Some(Box::new(root));
        } else if let Some(provider) = first_provider_of(root) {
            self.topic = Topic::Provider(provider);
            self.cause = cause_of(root.reason, &self.topic);
        } else {
            return;
        }
        self.part = Part::Follower;
    }

    pub(super) fn without_root(&self) -> Self {
        Self {
            topic: Topic::Failure(self.key.clone()),
            part: Part::Lead,
            cause: self.own_cause.clone(),
            root: None,
            ..self.clone()
        }
    }

    pub(super) fn has_passed(&self) -> bool {
        matches!(self.grade, Grade::Pass | Grade::Warning)
    }

    /// Says whether it speaks for its name as that is scheduled. Flags define a probe that has no table.
    pub(super) fn is_own_run(&self) -> bool {
        self.watch.source() != Source::Override || !self.watch.configured
    }

    /// Says how many such failures in a row are trouble. `usual` is the channel's number, if it has one.
    pub(super) fn threshold(&self, usual: Option<NonZeroU16>) -> usize {
        match self.watch.after.or(usual) {
            Some(after) => after.get().into(),
            None if self.is_conclusive => 1,
            None => 2,
        }
    }

    pub(super) fn is_hermes_job(&self) -> bool {
        self.watch.source() == Source::Hermes
    }

    /// The guard sees many calls a minute, so a count of them is no measure of time.
    pub(super) fn is_traffic(&self) -> bool {
        self.watch.source() == Source::Client
    }
}

fn grade_of(reason: Reason, record: &Record) -> Grade {
    let was_killed = |signal: &str| !KEYBOARD_SIGNALS.contains(&signal);
    match reason {
        Reason::Ok => Grade::Pass,
        _ if reason.succeeded() => Grade::Warning,
        Reason::Offline => Grade::Offline,
        Reason::Slept => Grade::Unjudged,
        Reason::Interrupted
            if !record
                .details
                .interrupted_by
                .as_deref()
                .is_some_and(was_killed) =>
        {
            Grade::Unjudged
        }
        _ => Grade::Failure,
    }
}

fn repair_of(record: &Record) -> Option<Repair> {
    let healing = &record.details.healing;
    if healing.awaits_rerun {
        Some(Repair::ByRerun)
    } else {
        healing.needs_person.is_some().then_some(Repair::ByPerson)
    }
}

fn is_conclusive(reason: Reason, record: &Record) -> bool {
    let was_killed = matches!(reason, Reason::Lost | Reason::Interrupted);
    let is_about_account =
        matches!(reason, Reason::Auth | Reason::Quota) && request_of(record).is_some();
    let has_failed_a_client = record.kind == Kind::GUARD && record.reason.failed();
    let was_retried = attempts_on_first_target(record).count() > 1;
    was_killed || is_about_account || has_failed_a_client || was_retried
}

fn cause_of(reason: Reason, topic: &Topic) -> Option<Cause> {
    let is_transient = reason.size_explains()
        || matches!(
            reason,
            Reason::Connect | Reason::RateLimit | Reason::Stuck | Reason::Protocol
        );
    match topic {
        // A breaker only follows from the failures that opened it.
        _ if reason == Reason::Blocked => None,
        Topic::Provider(_) if is_transient && reason != Reason::TooLarge => {
            Some(Cause::Unavailable)
        }
        Topic::Provider(_) | Topic::Failure(_) => Some(Cause::Reason(reason)),
        Topic::Warning(_) | Topic::Fallback(_) | Topic::Overdue(_) | Topic::Offline => None,
    }
}

fn attempts_on_first_target(record: &Record) -> impl Iterator<Item = &Attempt> {
    let main = record
        .attempts
        .iter()
        .filter(|attempt| attempt.role == Role::Main);
    main.take_while(|attempt| attempt.provider == record.attempts[0].provider)
}

fn request_of(record: &Record) -> Option<Request> {
    let first = record.attempts.first()?;
    Some(Request {
        model: record.details.model.clone().or(first.model.clone())?,
        chars: first
            .prompt_chars
            .or(record.metrics.count(Metric::PromptChars))?,
    })
}

fn first_provider_of(record: &Record) -> Option<ProviderSite> {
    let first = record.attempts.first()?;
    Some(ProviderSite {
        name: first.provider.clone()?,
        origin: first.origin.clone()?,
    })
}
