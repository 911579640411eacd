//! The alert policy is applied here to what is stored. All of it runs on the store's thread.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use model::policy::alerts::{self, Notice, Outage, Rules};
use model::policy::guard::GuardCall;
use model::reason::Reason;
use model::record::Record;
use model::time::{self, DAY, Millis};
use store::{Database, Store};
use warden::clock;

use super::news::News;
use crate::config::OneOffs;

/// A run that was killed could not alert for itself, so the others look this far back for it.
const LOOK_BACK: Duration = DAY;

/// This asks what one channel is to be told.
#[derive(Clone)]
pub struct DueQuery {
    pub topic: String,
    pub rules: Rules,
    /// These have just finished.
    pub results: Arc<[Record]>,
    pub scope: Scope,
}

#[derive(Clone)]
pub enum Scope {
    TheseResults,
    /// Every other probe and job is looked at too, apart from the one-offs.
    Everything(OneOffs),
}

/// A result is fresh if it is one of this command's own.
#[derive(Clone, Copy, PartialEq)]
enum Age {
    Fresh,
    Stored,
}

impl DueQuery {
    /// This also notes each new outage, so that it is still due if it is never delivered.
    pub fn due(&self, store: &Store) -> Vec<News> {
        let decided = store.consult(|database| {
            let judge = Judge {
                query: self,
                database,
                outages: database.outages(&self.topic)?,
                unstored: store.waiting(database),
                now: clock::now(),
            };
            judge.all_news()
        });
        // With no memory of what was told, too many alerts are better than none.
        decided.unwrap_or_else(|| self.every_bad_result())
    }

    pub fn mark_delivered(&self, store: &Store, delivered: &[News]) {
        for news in delivered {
            let outage = alerts::delivered(news.outage, news.notice, clock::now());
            store.consult(|database| {
                database.set_outage(&self.topic, &news.record.probe, outage.as_ref())
            });
        }
    }

    fn every_bad_result(&self) -> Vec<News> {
        let bad = self
            .results
            .iter()
            .filter(|record| reason_for_alerts(record).is_some_and(|reason| !reason.succeeded()));
        bad.map(|record| News {
            notice: Notice::Alert,
            outage: Outage {
                since: record.started_at.0,
                told_at: None,
            },
            record: record.clone(),
            fallback_tokens: 0,
        })
        .collect()
    }
}

/// A guard call alerts for its provider, even if a fallback saved the call itself.
fn reason_for_alerts(record: &Record) -> Option<Reason> {
    match GuardCall::of(record) {
        Some(call) => call.provider_reason(),
        None => Some(record.reason),
    }
}

fn guard_model(record: &Record) -> Option<&str> {
    GuardCall::of(record).map(GuardCall::model)
}

struct Judge<'a> {
    query: &'a DueQuery,
    database: &'a Database,
    outages: BTreeMap<String, Outage>,
    /// A locked database has kept these results of earlier processes in their journals.
    unstored: Vec<Record>,
    now: Millis,
}

impl Judge<'_> {
    fn all_news(&self) -> Result<Vec<News>, store::Error> {
        let fresh: Vec<_> = self
            .query
            .results
            .iter()
            .filter(|record| record.reason != Reason::Overlap)
            .collect();
        let others = self.latest_of_others(&fresh)?;
        let mut news = Vec::new();
        for record in fresh {
            news.extend(self.news_of(record, Age::Fresh)?);
        }
        for record in &others {
            news.extend(self.news_of(record, Age::Stored)?);
        }
        Ok(news)
    }

    fn latest_of_others(&self, fresh: &[&Record]) -> Result<Vec<Record>, store::Error> {
        let Scope::Everything(one_offs) = &self.query.scope else {
            return Ok(Vec::new());
        };
        let just_ran: HashSet<_> = fresh.iter().map(|record| &record.probe).collect();
        let mut others = Vec::new();
        for name in self.database.probes()? {
            if just_ran.contains(&name) || one_offs.contains(&name) {
                continue;
            }
            let Some(record) = self.database.latest(&name, self.now)? else {
                continue;
            };
            let is_recent = time::between(record.started_at.0, self.now) < LOOK_BACK;
            if is_recent || self.outages.contains_key(&name) {
                others.push(record);
            }
        }
        Ok(others)
    }

    fn news_of(&self, record: &Record, age: Age) -> Result<Option<News>, store::Error> {
        let Some(reason) = reason_for_alerts(record) else {
            return Ok(None);
        };
        let known = self.outages.get(&record.probe).copied();
        if known.is_none() && reason.succeeded() {
            return Ok(None);
        }
        if let Some(outage) = known
            && reason.succeeded()
            && self.is_another_model_failing(record, outage)?
        {
            return Ok(None);
        }
        let latest = self.latest_results(record, reason, age)?;
        let Some((outage, notice)) = alerts::due(self.query.rules, known, &latest, self.now) else {
            return Ok(None);
        };
        if known.is_none() {
            // If this fails, the next run finds the same outage in the results.
            let _ = self
                .database
                .set_outage(&self.query.topic, &record.probe, Some(&outage));
        }
        let Some(notice) = notice else {
            return Ok(None);
        };
        // A probe that no longer runs must not remind for ever.
        if notice == Notice::Reminder && age == Age::Stored {
            return Ok(None);
        }
        let fallback_tokens = match GuardCall::of(record) {
            Some(_) => self
                .database
                .fallback_tokens_of(&record.probe, outage.since)?,
            None => 0,
        };
        Ok(Some(News {
            notice,
            outage,
            fallback_tokens,
            record: record.clone(),
        }))
    }

    /// One model's answer does not end another's outage, unless nobody has asked for that one in a day.
    fn is_another_model_failing(
        &self,
        record: &Record,
        outage: Outage,
    ) -> Result<bool, store::Error> {
        let Some(model) = guard_model(record) else {
            return Ok(false);
        };
        let since = outage.since.max(self.now - time::millis(LOOK_BACK));
        let reasons = self
            .database
            .reasons_of_other_models(&record.probe, model, since)?;
        Ok(reasons.iter().any(|reason| !reason.succeeded()))
    }

    /// Gives as many of a probe's results as the policy needs, newest first.
    fn latest_results(
        &self,
        record: &Record,
        reason: Reason,
        age: Age,
    ) -> Result<Vec<(Reason, Millis)>, store::Error> {
        let count = self.query.rules.after;
        // A fresh result may not have reached the database, so it is never taken from there.
        let except = if age == Age::Fresh {
            record.id.as_str()
        } else {
            ""
        };
        let model = guard_model(record);
        let mut results =
            self.database
                .results_for_alerts(&record.probe, model, self.now, except, count)?;
        for other in &self.unstored {
            if other.probe == record.probe
                && guard_model(other) == model
                && other.reason != Reason::Overlap
                && let Some(reason) = reason_for_alerts(other)
            {
                results.push((reason, other.started_at.0));
            }
        }
        results.sort_by_key(|(_, at)| Reverse(*at));
        if age == Age::Fresh {
            results.insert(0, (reason, record.started_at.0));
        }
        results.truncate(count);
        Ok(results)
    }
}
