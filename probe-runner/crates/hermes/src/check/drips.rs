//! A provider that drips keep-alives defeats a timeout between reads. A job survives that only if something cuts the call
//! off, and then has somewhere else to ask.

use std::collections::BTreeMap;

use model::provider::Api;

use super::flaw::Flaw;
use super::guard_cover::GuardCover;
use crate::cron::job::CronJob;
use crate::guard::{self, Choice};
use crate::settings::Settings;

const ADD_FALLBACK: &str =
    "in config.yaml, on the chat wire: fallback_providers: [{provider: NAME, model: MODEL}]";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    NeverCutOff,
    PinnedAlone,
    NoFallback,
}

pub fn flaws(settings: &Settings, jobs: &[CronJob], cover: &GuardCover) -> Vec<Flaw> {
    let mut exposed = BTreeMap::<(String, Gap), Vec<&str>>::new();
    for job in jobs
        .iter()
        .filter(|job| !job.is_script() && job.is_active())
    {
        let Ok(Some(provider)) = settings.resolve(&settings.route_of(job)) else {
            continue;
        };
        let is_guarded = guard::is_guarded(settings, job, cover.address);
        let has_own_cut_off =
            settings.version().generation.is_after_july() || provider.api() != Some(Api::Chat);
        let gap = if !is_guarded && !has_own_cut_off {
            Gap::NeverCutOff
        } else if (is_guarded && cover.providers_with_fallback.contains(&provider.name))
            || !settings.fallbacks_of(job).is_empty()
        {
            continue;
        } else if !is_guarded
            && !settings
                .fallbacks_beside(&settings.route_of(job))
                .is_empty()
        {
            Gap::PinnedAlone
        } else {
            Gap::NoFallback
        };
        exposed
            .entry((provider.name, gap))
            .or_default()
            .push(&job.name);
    }
    let choice = Choice::among(settings, jobs);
    exposed
        .into_iter()
        .map(|((provider, gap), jobs)| flaw(settings, &choice, &provider, gap, &jobs.join(", ")))
        .collect()
}

fn flaw(settings: &Settings, choice: &Choice, provider: &str, gap: Gap, jobs: &str) -> Flaw {
    let (setting, why) = match gap {
        Gap::NeverCutOff => ("address of", "Hermes up to 0.19 never cuts such a call off"),
        Gap::PinnedAlone => (
            "pins on",
            "Hermes from September 2026 gives a pinned job no fallback",
        ),
        Gap::NoFallback => ("fallback of", "they have no fallback"),
    };
    let left_direct = choice
        .left_direct
        .iter()
        .find(|direct| direct.provider == provider);
    let fix = match (gap, left_direct) {
        (Gap::NoFallback, _) => ADD_FALLBACK.to_owned(),
        (_, Some(direct)) => format!(
            "use `hermes migrate`; the guard cannot take them, since {}",
            direct.why
        ),
        (_, None) => settings.home.command(&["hermes", "guard", "--yes"]),
    };
    Flaw {
        setting: format!("{setting} {provider}"),
        problem: format!("if {provider} drips keep-alives, {jobs} would fail: {why}"),
        fix,
    }
}
