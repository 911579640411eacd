//! The `wechat-ban` kind asks WeChat for one article, from inside the user's we-mp-rss container.

pub mod ask;
mod report;
mod verdict;

use std::time::Duration;

use model::details::Details;
use model::finding::{Failure, Finding};
use model::limits::Limits;
use model::reason::Reason;
use model::recipe::{Fact, Recipe};
use model::record::Record;
use model::watch::Aim;
use schemars::JsonSchema;
use serde::Deserialize;

use self::ask::{DEFAULT_BASE_URL, DEFAULT_CONTAINER, Evidence, Spec};
use super::docker_exec::{checked_container, container_facts};
use crate::kind::{KindRules, ProbeKind, Reuse, USUAL_TIMEOUT};
use crate::reporter::Reporter;
use crate::resolve::{Resolver, narrowed};
use crate::shared_settings::SharedSettings;
use crate::task::{Briefing, Task, TaskRunner};
use crate::work::Work;

pub const PROBE: &str = "wechat-ban";
/// Gates ask WeChat no more often than this, since each request may count against the account.
const REUSE: Reuse = Reuse {
    within: Duration::from_mins(30),
    speaks_for,
};

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WechatBan {
    /// The we-mp-rss container [default: we-mp-rss]
    pub container: Option<String>,
    /// The account to ask about [default: one of your feeds]
    pub fakeid: Option<String>,
    /// The interpreter inside the container [default: the app's own]
    pub python: Option<String>,
    /// WeChat's address as the container sees it [default: https://mp.weixin.qq.com]
    pub base_url: Option<String>,
}

impl ProbeKind for WechatBan {
    const RULES: KindRules = KindRules::of(ask::KIND)
        .advising(advice)
        .reusing(REUSE)
        .settled();
    const TASK: Option<TaskRunner> = Some(TaskRunner::of::<Spec>());
    const BUILT_IN_PROBE: Option<&'static str> = Some(PROBE);

    fn contradiction(&self, shared: &SharedSettings) -> Option<&'static str> {
        let retries = shared.retries.unwrap_or(0);
        (retries > 0)
            .then_some("wechat-ban never retries, since each request may count against the account")
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        let limits = resolver.limits(Limits::once(USUAL_TIMEOUT), shared);
        let spec = match self.spec(resolver) {
            Ok(spec) => spec,
            Err(failure) => return Recipe::new(Err(failure), limits),
        };
        // A result for another login, or from a mock, must not open a gate.
        let mut details = Details::default();
        details.add_evidence("container", resolver.redactor.text(&spec.container));
        details.add_evidence("base_url", resolver.redactor.text(&spec.base_url));
        let limits = Limits {
            retries: 0,
            ..limits
        };
        Recipe {
            details,
            aim: self.aim(resolver),
            ..Recipe::new(Ok(Work::built_in(spec)), limits)
        }
    }
}

impl WechatBan {
    /// Gives these settings, with `other`'s for those that are not set.
    pub fn or(self, other: Self) -> Self {
        Self {
            container: self.container.or(other.container),
            fakeid: self.fakeid.or(other.fakeid),
            python: self.python.or(other.python),
            base_url: self.base_url.or(other.base_url),
        }
    }

    pub fn aim(&self, resolver: &mut Resolver) -> Option<Aim> {
        let container = self.container.as_deref().unwrap_or(DEFAULT_CONTAINER);
        let base_url = self.base_url.as_deref().unwrap_or(DEFAULT_BASE_URL);
        let aim = narrowed(resolver.aim_at_address(base_url)?, container);
        Some(Aim {
            address: format!("{} in {container}", aim.address),
            ..aim
        })
    }

    fn spec(&self, resolver: &mut Resolver) -> Result<Spec, Failure> {
        let container = self.container.as_deref().unwrap_or(DEFAULT_CONTAINER);
        let base_url = self.base_url.as_deref().unwrap_or(DEFAULT_BASE_URL);
        Ok(Spec {
            engine: resolver.docker_engine(),
            container: checked_container(container)?,
            fakeid: self.fakeid.clone(),
            python: self.python.clone(),
            base_url: resolver.url("base_url", base_url)?.into(),
        })
    }
}

impl Task for Spec {
    const NAME: &'static str = PROBE;

    async fn run(self, briefing: &Briefing, reporter: &Reporter) -> Result<Finding, Failure> {
        ask::run(&self, briefing.time_limits(), reporter).await
    }

    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        container_facts(&self.engine, &self.container)
    }
}

fn advice(reason: Reason) -> Option<&'static str> {
    let is_blind = matches!(
        reason,
        Reason::Deadline | Reason::Slept | Reason::ProbeError | Reason::Config
    );
    is_blind.then_some("Keep the job paused: nothing is known about a ban.")
}

fn speaks_for(record: &Record, planned: &Details) -> bool {
    let earlier = Evidence::of(&record.details);
    let planned = Evidence::of(planned);
    let may_have_asked =
        record.reason == Reason::Lost || earlier.requested || earlier.ret.is_some();
    let agree = |first: Option<String>, second: Option<String>| {
        first.is_none() || second.is_none() || first == second
    };
    may_have_asked
        && agree(earlier.container, planned.container)
        && agree(earlier.base_url, planned.base_url)
}
