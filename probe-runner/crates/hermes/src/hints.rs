//! A job's script, prompt and output hint at what it depends on, and at what its success looks like.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use model::address;
use model::provider::Provider;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::cron::job::CronJob;
use crate::outputs::{self, Output};
use crate::providers::routes;
use crate::route::ProviderRoute;
use crate::settings::Settings;

const OUTPUTS_READ: usize = 10;
const SIGNS_OF_WECHAT: [&str; 5] = [
    "we-mp-rss",
    "we_mp_rss",
    "werss",
    "mp.weixin.qq.com",
    "200013",
];
/// WeChat gives these codes for a ban and for an expired session, and a script may print them and still exit 0.
pub const WECHAT_REFUSAL: &str = r"(?i)ret\W{1,3}(200013|200003)";
/// The second group is what stands between a counter's name and its number.
static COUNTER: LazyLock<Regex> = LazyLock::new(|| {
    let names = "new|fetched|saved|inserted|added|found|written|processed|articles|items";
    Regex::new(&format!(
        r"(?i)((?-u:\b)(?:{names})(?:_[a-z]+)?|新增|抓取)( ?[=:：] ?)([0-9]+)"
    ))
    .expect("the pattern is fixed")
});

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hints {
    /// There is none for a script job, or for a provider that we cannot call.
    pub model: Option<CalledModel>,
    pub uses_wechat: bool,
    /// Most of its outputs have a count of what it did, which this pattern finds.
    pub counter: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CalledModel {
    pub name: String,
    pub origin: String,
    /// This name leads a probe to it. There is none for an address that only the job has.
    pub provider: Option<String>,
    /// A probe that names no provider asks it.
    pub is_default_of_probes: bool,
}

impl CalledModel {
    fn of(settings: &Settings, job: &CronJob) -> Option<Self> {
        if job.is_script() {
            return None;
        }
        let resolve = |route: &ProviderRoute| settings.resolve(route).ok().flatten();
        let called = resolve(&settings.route_of(job))?;
        let is_at_its_address =
            |other: &Provider| other.settings.base_url == called.settings.base_url;
        let is_same = |other: &Provider| {
            is_at_its_address(other) && other.settings.model == called.settings.model
        };
        let by_name = resolve(&ProviderRoute::to_provider(&called.name));
        let default = resolve(&routes::busiest(&settings.profile));
        let url = address::parse(called.settings.base_url.as_deref()?).ok()?;
        Some(Self {
            name: called.settings.model.clone()?,
            origin: address::origin(&url),
            provider: by_name
                .filter(is_at_its_address)
                .map(|provider| provider.name),
            is_default_of_probes: default.as_ref().is_some_and(is_same),
        })
    }
}

impl Hints {
    pub fn about(settings: &Settings, job: &CronJob) -> Self {
        let folder = settings.folder();
        let files = outputs::latest_files(folder, &job.id, OUTPUTS_READ);
        let texts: Vec<_> = files
            .iter()
            .filter_map(|path| outputs::read(path).ok())
            .collect();
        let results: Vec<_> = texts
            .iter()
            .filter_map(|text| Output::parse(text).result())
            .collect();
        let script = settings.script_of(job);
        let mut sources = results
            .iter()
            .copied()
            .chain(script.as_deref())
            .chain([job.prompt.as_str()]);
        Self {
            model: CalledModel::of(settings, job),
            uses_wechat: sources.any(|text| SIGNS_OF_WECHAT.iter().any(|sign| text.contains(sign))),
            counter: usual_counter(&results),
        }
    }
}

/// Of the counters in most of the results, it gives the commonest.
fn usual_counter(results: &[&str]) -> Option<String> {
    let mut results_with = BTreeMap::<String, usize>::new();
    for result in results {
        let mut labels: Vec<_> = COUNTER
            .captures_iter(result)
            .map(|found| format!("{}{}", &found[1], &found[2]))
            .collect();
        labels.sort_unstable();
        labels.dedup();
        for label in labels {
            *results_with.entry(label).or_default() += 1;
        }
    }
    let (label, count) = results_with.into_iter().max_by_key(|(_, count)| *count)?;
    (count * 2 > results.len()).then(|| format!(r"{label}(\d+)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_must_be_in_most_results() {
        for (results, expected) in [
            (
                ["30/30 ok, new=0", "30/30 ok, new=12", "nothing"],
                Some(r"new=(\d+)"),
            ),
            (
                ["Fetched: 3", "Fetched: 4, new=1", "Fetched: 0"],
                Some(r"Fetched: (\d+)"),
            ),
            (
                ["本次新增：3", "本次新增：0", "本次新增：1"],
                Some(r"新增：(\d+)"),
            ),
            (["new=1", "renew=2", "done"], None),
        ] {
            assert_eq!(usual_counter(&results).as_deref(), expected, "{results:?}");
        }
    }
}
