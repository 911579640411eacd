//! A request says which jobs are to move, and where to.

use serde::{Serialize, Serializer};

use crate::cron::job::CronJob;
use crate::cron::pin::Pin;
use crate::profile::Profile;
use crate::providers::{names, routes};

pub struct MoveRequest<'a> {
    pub from: &'a str,
    /// This is written to the jobs as it is, so it should come from `Settings::name_for_pin`.
    pub to: &'a str,
    pub model: &'a str,
    pub unpinned: UnpinnedJobs,
}

/// This says what becomes of the jobs that follow `config.yaml`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnpinnedJobs {
    Leave,
    Pin,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WhyNotMoved {
    #[error("a script job uses no model")]
    ScriptJob,
    #[error("already there")]
    AlreadyThere,
    #[error("it uses {0}")]
    UsesAnother(String),
    #[error("not pinned: it follows config.yaml (--pin moves it)")]
    NotPinned,
    #[error("it was changed again since")]
    ChangedSince,
    #[error("it no longer exists")]
    Deleted,
}

/// JSON gives the same words as text does.
impl Serialize for WhyNotMoved {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl MoveRequest<'_> {
    /// Gives the job's new pin. Its base URL is cleared, so that each job follows the new provider's
    /// own and none keeps the old one's.
    pub(super) fn new_pin(&self, profile: &Profile, job: &CronJob) -> Result<Pin, WhyNotMoved> {
        if job.is_script() {
            return Err(WhyNotMoved::ScriptJob);
        }
        let pin = Pin::new(self.to, self.model);
        if job.pin == pin {
            return Err(WhyNotMoved::AlreadyThere);
        }
        let provider = routes::provider_name(profile, &routes::of_job(profile, job));
        let provider = provider.unwrap_or_else(|| "no provider".to_owned());
        if provider != names::canonical(profile, self.from) {
            return Err(WhyNotMoved::UsesAnother(provider));
        }
        if job.pin.route().provider.is_none() && self.unpinned == UnpinnedJobs::Leave {
            return Err(WhyNotMoved::NotPinned);
        }
        Ok(pin)
    }
}
