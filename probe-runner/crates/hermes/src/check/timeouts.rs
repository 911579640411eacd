//! A hang raises no error, so a fallback is tried only once the call times out. Which timeout does that depends on the
//! version.

use std::time::Duration;

use model::provider::Api;

use super::flaw::Flaw;
use super::guard_cover::GuardCover;
use crate::cron::job::CronJob;
use crate::guard;
use crate::profile::Profile;
use crate::profile::entries::{FallbackEntry, normal_name};
use crate::providers::{keys, names, resolution, routes};
use crate::route::ProviderRoute;
use crate::settings::Settings;
use crate::version::Generation;

/// This bounds a whole call in August, and is what Hermes itself allows one of over 100k tokens.
const ADVISED_STALE_WHOLE: u64 = 240;
const ADVISED_STALE_STREAMED: u64 = 120;
/// Below this, Hermes gives up before the guard has had its first limit and a fallback's answer.
const SHORTEST_BEHIND_GUARD: Duration = Duration::from_mins(4);
const ADVISED_BEHIND_GUARD: u64 = 600;

#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    Request,
    Stale,
}

/// Hermes makes calls under this id and model.
struct Caller {
    id: String,
    model: String,
    is_guarded: bool,
    is_fallback: bool,
    /// Hermes gives it no fallback, so only the guard can help it.
    is_alone: bool,
}

impl Limit {
    pub fn of(settings: &Settings) -> Self {
        if settings.version().generation.may_be_july() {
            Self::Request
        } else {
            Self::Stale
        }
    }

    pub fn setting(self, provider_id: &str) -> String {
        match self {
            Self::Request => format!("providers.{provider_id}.request_timeout_seconds"),
            Self::Stale => format!("providers.{provider_id}.stale_timeout_seconds"),
        }
    }
}

pub fn flaws(settings: &Settings, jobs: &[CronJob], cover: &GuardCover) -> Vec<Flaw> {
    let callers = callers(settings, jobs, cover);
    // One setting serves all the callers of an id, and is flagged only if they all want the same of it.
    let all_of_id = |caller: &Caller, is_so: fn(&Caller) -> bool| {
        callers
            .iter()
            .filter(|other| other.id == caller.id)
            .all(is_so)
    };
    let flaw_of = |caller: &Caller| match Limit::of(settings) {
        Limit::Request if !caller.is_guarded => outlasting_watchdog(settings, caller),
        Limit::Request if all_of_id(caller, |other| other.is_guarded) => {
            request_cutting_guard_short(settings, caller)
        }
        Limit::Stale if all_of_id(caller, |other| other.is_guarded) => {
            stale_cutting_guard_short(settings, caller)
        }
        Limit::Stale if all_of_id(caller, |other| !other.is_guarded && !other.is_alone) => {
            slow_to_fall_back(settings, caller)
        }
        Limit::Request | Limit::Stale => None,
    };
    callers.iter().filter_map(flaw_of).collect()
}

/// A custom provider that is a fallback keeps its own name.
pub fn id_of_fallback(profile: &Profile, entry: &FallbackEntry) -> Option<String> {
    let name = entry
        .route
        .provider
        .as_deref()
        .filter(|_| entry.is_complete())?;
    Some(if names::is_custom(profile, name) {
        normal_name(name)
    } else {
        names::canonical(profile, name)
    })
}

/// Says whether Hermes gives up on a silent provider in time to ask a fallback.
pub fn ends_a_hang(settings: &Settings, route: &ProviderRoute) -> bool {
    let caller = Caller::on(&settings.profile, route, false);
    Limit::of(settings) == Limit::Stale
        || caller.is_some_and(|caller| outlasting_watchdog(settings, &caller).is_none())
}

fn callers(settings: &Settings, jobs: &[CronJob], cover: &GuardCover) -> Vec<Caller> {
    let profile = &settings.profile;
    let mut callers = Vec::new();
    for job in jobs.iter().filter(|job| !job.is_script()) {
        let caller = Caller::on(
            profile,
            &routes::of_job(profile, job),
            guard::is_guarded(settings, job, cover.address),
        );
        callers.extend(caller.map(|caller| Caller {
            is_alone: settings.fallbacks_of(job).is_empty(),
            ..caller
        }));
    }
    if callers.is_empty() {
        callers.extend(Caller::on(profile, &routes::default(profile), false));
    }
    callers.extend(
        profile
            .fallbacks
            .iter()
            .filter_map(|entry| Caller::of_fallback(profile, entry)),
    );
    callers
}

impl Caller {
    fn on(profile: &Profile, route: &ProviderRoute, is_guarded: bool) -> Option<Self> {
        Some(Self {
            id: names::run_time_id(profile, route.provider.as_deref()?),
            model: route.model.clone().unwrap_or_default(),
            is_guarded,
            is_fallback: false,
            is_alone: false,
        })
    }

    fn of_fallback(profile: &Profile, entry: &FallbackEntry) -> Option<Self> {
        let provider = resolution::resolve_fallback(profile, entry)
            .ok()?
            .filter(|provider| keys::has_key(profile, provider))?;
        let is_guarded = entry.route.base_url.is_none()
            && provider.api() == Some(Api::Chat)
            && guard::guard_of_provider(profile, &provider).is_some();
        Some(Self {
            id: id_of_fallback(profile, entry)?,
            model: entry.route.model.clone()?,
            is_guarded,
            is_fallback: true,
            is_alone: false,
        })
    }
}

fn outlasting_watchdog(settings: &Settings, caller: &Caller) -> Option<Flaw> {
    let Caller { id, model, .. } = caller;
    let profile = &settings.profile;
    let of_model = profile.model_timeout(id, model);
    let timeout = of_model.unwrap_or_else(|| profile.request_timeout(id));
    let watchdog = profile.watchdog();
    if watchdog.is_zero() || timeout < watchdog {
        return None;
    }
    let (request, next) = if caller.is_fallback {
        ("a request to this fallback", "the next")
    } else {
        ("a request", "any fallback")
    };
    let problem = format!(
        "{request} may hang for {}s, so the {}s watchdog fails the job before {next} is tried",
        timeout.as_secs(),
        watchdog.as_secs()
    );
    let advised = advised_request_timeout(watchdog).as_secs();
    if of_model.is_some() {
        let setting = format!("providers.{id}.models.{model}.timeout_seconds");
        return Some(Flaw {
            setting,
            problem,
            fix: format!("in config.yaml, lower it to {advised}"),
        });
    }
    Some(to_set(
        settings,
        Limit::Request.setting(id),
        advised,
        problem,
    ))
}

/// This is well inside the watchdog, and stays right if the provider is then put behind the guard.
fn advised_request_timeout(watchdog: Duration) -> Duration {
    if watchdog.is_zero() {
        return SHORTEST_BEHIND_GUARD;
    }
    Duration::from_secs(watchdog.as_secs() * 2 / 5)
        .clamp(Duration::from_secs(1), SHORTEST_BEHIND_GUARD)
}

fn slow_to_fall_back(settings: &Settings, caller: &Caller) -> Option<Flaw> {
    let profile = &settings.profile;
    if profile.stale_timeout(&caller.id, &caller.model).is_some() || profile.fallbacks.is_empty() {
        return None;
    }
    let (advised, problem) = match settings.version().generation {
        Generation::August if !caller.model.contains("deepseek-v4") => return None,
        Generation::August => (
            ADVISED_STALE_WHOLE,
            "each attempt on this model may stall for 10 minutes before a fallback is tried",
        ),
        _ => (
            ADVISED_STALE_STREAMED,
            "a stalled call may take 18 minutes or more to reach a fallback",
        ),
    };
    Some(to_set(
        settings,
        Limit::Stale.setting(&caller.id),
        advised,
        problem.to_owned(),
    ))
}

/// The guard's own limit is nine tenths of the watchdog, and this must fall between the two.
fn request_cutting_guard_short(settings: &Settings, caller: &Caller) -> Option<Flaw> {
    let advised = match settings.watchdog().as_secs() {
        0 => ADVISED_BEHIND_GUARD,
        watchdog => (watchdog * 19 / 20).min(ADVISED_BEHIND_GUARD),
    };
    let timeout = settings.profile.request_timeout(&caller.id);
    let is_too_short = timeout < advised_request_timeout(settings.watchdog());
    is_too_short.then(|| {
        to_set(
            settings,
            Limit::Request.setting(&caller.id),
            advised,
            gives_up_on_guard(timeout),
        )
    })
}

fn stale_cutting_guard_short(settings: &Settings, caller: &Caller) -> Option<Flaw> {
    let timeout = settings
        .profile
        .stale_timeout(&caller.id, &caller.model)
        .filter(|limit| *limit < SHORTEST_BEHIND_GUARD)?;
    Some(to_set(
        settings,
        Limit::Stale.setting(&caller.id),
        ADVISED_BEHIND_GUARD,
        gives_up_on_guard(timeout),
    ))
}

fn gives_up_on_guard(timeout: Duration) -> String {
    format!(
        "the guard holds a reply until it is whole, and Hermes gives up on it after {}s",
        timeout.as_secs()
    )
}

fn to_set(settings: &Settings, setting: String, seconds: u64, problem: String) -> Flaw {
    let fix = settings
        .home
        .hermes_command(&["config", "set", &setting, &seconds.to_string()]);
    Flaw {
        setting,
        problem,
        fix,
    }
}
