//! A plan is a recipe under a name, with the reason for running it.

use model::finding::Failure;
use model::kind::Kind;
use model::recipe::Recipe;
use model::watch::{Source, Watch};
use probes::kind::KindRules;
use probes::kinds;
use probes::work::Work;

#[derive(Clone)]
pub struct Plan<W = Work> {
    pub name: String,
    pub rules: KindRules,
    pub purpose: Purpose,
    pub method: Method,
    pub recipe: Recipe<W>,
    /// A plan that is run only once may say which id its record is to have.
    pub run_id: Option<String>,
    /// A run with no name of its own has none.
    pub watch: Option<Watch>,
}

/// A run's purpose, and never the command that asked for it, decides who hears of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The result is what the user wants to know, so it alerts and pings.
    Monitor,
    /// The result decides whether a job may go ahead. It counts, and is told with the job's.
    Gate,
    /// Somebody is waiting for the result, as in a deploy. A pass counts, and a failure pages nobody.
    Awaited,
    /// The run has no name of its own. It may overlap others, and must not page anybody.
    OneOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The call policy decides on retries and fallbacks.
    CallPolicy,
    /// The guard's own policy does, for a client that is waiting.
    GuardPolicy,
    /// The size is stepped down in place of retrying.
    SizeSearch,
}

impl<W> Plan<W> {
    pub fn new(name: &str, rules: KindRules, purpose: Purpose, recipe: Recipe<W>) -> Self {
        Self {
            name: name.to_owned(),
            rules,
            purpose,
            method: Method::CallPolicy,
            run_id: None,
            watch: None,
            recipe,
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.rules.kind
    }

    /// Gives the name of the lock that no other run may hold while this one lasts. Two probes that test different
    /// things may overlap, but a job that two configurations name could be the same job.
    pub fn lock_name(&self) -> Option<String> {
        if self.purpose == Purpose::OneOff {
            return None;
        }
        match &self.watch {
            Some(watch) if *self.kind() != Kind::JOB => {
                let config = watch.config.as_deref().unwrap_or_default();
                let aim = watch.aim_id().unwrap_or_default();
                Some(format!("{}/{aim}/{config}", self.name))
            }
            _ => Some(self.name.clone()),
        }
    }

    /// Says whether its name alone, with no flag, would run the same probe again.
    pub fn is_runnable_by_name(&self) -> bool {
        let Some(watch) = &self.watch else {
            return false;
        };
        let is_a_probe = (watch.configured && *self.kind() != Kind::JOB)
            || kinds::of_built_in_probe(&self.name).is_some();
        is_a_probe && watch.source() != Source::Override
    }

    /// Says why its first target cannot run, if it cannot.
    pub fn failure(&self) -> Option<&Failure> {
        self.recipe.targets[0].work.as_ref().err()
    }
}
