//! The `llm` kind sends a provider a large, fresh prompt, and looks for evidence that it was read.

pub mod probe;
mod prompt;
mod verdict;

use std::rc::Rc;
use std::time::Duration;

use model::finding::{Failure, Finding};
use model::kind::Kind;
use model::limits::Limits;
use model::provider::size::{self, Size};
use model::provider::{Api, Provider};
use model::reason::Reason;
use model::recipe::{Fact, ProviderUse, Recipe, Target};
use model::text::human;
use model::watch::{Aim, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use self::probe::Spec;
use crate::kind::{KindRules, ProbeKind};
use crate::reporter::Reporter;
use crate::resolve::{ResolvedProvider, Resolver};
use crate::shared_settings::SharedSettings;
use crate::task::{Briefing, Task, TaskRunner, require_file};
use crate::work::Work;

pub const PROBE: &str = "large-context";
const TIMEOUT: Duration = Duration::from_mins(5);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(90);
const SLOW_AFTER: Duration = Duration::from_secs(30);
const RETRIES: u32 = 2;
const DEFAULT_CODE_WORDS: usize = 1;
const MOST_CODE_WORDS: usize = 3;
/// A provider's waves come and go, so one pass proves little.
const PASSES_NEEDED: u32 = 2;
/// A job with skills sends about this much, and a probe that is too small passes while the jobs hang.
const ASSUMED_JOB_TOKENS: u64 = 130_000;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Llm {
    pub provider: Option<String>,
    /// Instead of the provider's own.
    pub model: Option<String>,
    /// Default "80k chars".
    pub size: Option<Size>,
    /// Default true, or as Hermes's jobs do if the size is "auto".
    pub stream: Option<bool>,
    /// By default a probe tests only the provider that it names.
    pub use_fallback: bool,
    /// How many of the three code words a finished answer must repeat (default 1).
    #[schemars(range(max = 3))]
    pub code_words: Option<usize>,
}

impl ProbeKind for Llm {
    const RULES: KindRules = KindRules::of(Kind::LLM)
        .advising(advice)
        .needing_passes(PASSES_NEEDED);
    const TASK: Option<TaskRunner> = Some(TaskRunner::of::<Spec>());
    const BUILT_IN_PROBE: Option<&'static str> = Some(PROBE);

    fn contradiction(&self, _: &SharedSettings) -> Option<&'static str> {
        (self.code_words() > MOST_CODE_WORDS).then_some("code_words can be 3 at most")
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        match resolver.choose_provider(self.provider.as_deref(), self.model.as_deref()) {
            Ok(provider) => self.recipe_for(&provider, shared, resolver),
            Err(failure) => Recipe::new(Err(failure), Limits::once(TIMEOUT)),
        }
    }
}

impl Llm {
    /// Gives the recipe for a provider that has been found already.
    pub fn recipe_for(
        &self,
        provider: &Provider,
        shared: &SharedSettings,
        resolver: &mut Resolver,
    ) -> Recipe<Work> {
        let size = self.choose_size(provider, resolver);
        let settings = Self {
            stream: self.stream.or(self.streaming_of_jobs(provider, resolver)),
            ..self.clone()
        };
        let mut aim = resolver.aim_at_provider(provider, self.written_size(resolver));
        let usual = self.usual_request(resolver);
        let mut fewest_chars = size.chars;
        if let Some(aim) = &mut aim
            && let Some(usual) = usual
        {
            fewest_chars = usual.fewest_chars_at(aim);
            if usual.aim.is_none_or(|usual| usual.id != aim.id) {
                aim.source = Source::Override;
            }
        }
        let mut providers = vec![provider];
        if self.use_fallback {
            providers.extend(&provider.fallbacks);
        }
        let chain: Vec<_> = providers
            .into_iter()
            .map(|provider| resolver.resolve_provider(provider, shared.proxy.as_deref()))
            .collect();

        let targets = chain
            .iter()
            .map(|provider| settings.target(provider, size.chars, fewest_chars))
            .collect();
        let mut recipe = Recipe::with_targets(targets, limits(shared, resolver, chain.len()));

        recipe.resize = Some(Rc::new(move |chars| {
            settings.target(&chain[0], chars, fewest_chars)
        }));
        recipe.prompt_chars = Some(size.chars);
        recipe.note = size.note;
        recipe.aim = aim;
        recipe
    }

    /// A probe that has the jobs' size is also sent as they are.
    fn streaming_of_jobs(&self, provider: &Provider, resolver: &Resolver) -> Option<bool> {
        let is_like_jobs =
            self.size == Some(Size::Auto) || self.written_size(resolver) == Size::Auto;
        is_like_jobs.then(|| !provider.is_called_unstreamed || provider.api() != Some(Api::Chat))
    }

    fn code_words(&self) -> usize {
        self.code_words.unwrap_or(DEFAULT_CODE_WORDS)
    }

    /// A pass with fewer than `fewest_chars` closes no breaker.
    fn target(&self, provider: &ResolvedProvider, chars: u64, fewest_chars: u64) -> Target<Work> {
        let work = provider.endpoint.clone().map(|mut endpoint| {
            endpoint.stream &= self.stream.unwrap_or(true);
            Work::built_in(Spec {
                endpoint,
                chars,
                required_words: self.code_words(),
                tests_guard: false,
            })
        });
        Target {
            work,
            provider: Some(ProviderUse {
                is_stand_in: chars < fewest_chars,
                ..provider.used_by_probe(chars)
            }),
        }
    }

    /// Gives what the probe would send with no flags, or `None` if no flag could change that.
    fn usual_request(&self, resolver: &mut Resolver) -> Option<UsualRequest> {
        if !resolver.overrides.has_any_for_llm() {
            return None;
        }
        let overrides = std::mem::take(&mut resolver.overrides);
        let provider = resolver.choose_provider(self.provider.as_deref(), self.model.as_deref());
        let provider = provider.unwrap_or_default();
        let usual = UsualRequest {
            aim: resolver.aim_at_provider(&provider, self.written_size(resolver)),
            chars: self.choose_size(&provider, resolver).chars,
        };
        resolver.overrides = overrides;
        Some(usual)
    }

    fn written_size(&self, resolver: &Resolver) -> Size {
        let size = resolver.overrides.size.or(self.size);
        size.unwrap_or(Size::Chars(Size::DEFAULT_CHARS))
    }

    fn choose_size(&self, provider: &Provider, resolver: &Resolver) -> ChosenSize {
        let is_from_hermes = provider.variables.is_some();
        match self.written_size(resolver) {
            Size::Auto => ChosenSize::like_jobs(resolver.hermes.usual_prompt_tokens()),
            Size::Chars(chars) if is_from_hermes => {
                ChosenSize::beside_jobs(chars, resolver.hermes.usual_prompt_tokens())
            }
            Size::Chars(chars) => ChosenSize { chars, note: None },
        }
    }
}

struct UsualRequest {
    aim: Option<Aim>,
    chars: u64,
}

impl UsualRequest {
    /// Gives the smallest size at which a pass on `aim` speaks for its provider. Another path on the provider's own
    /// host shares its breaker, and speaks for it at no size.
    fn fewest_chars_at(&self, aim: &Aim) -> u64 {
        let is_elsewhere =
            |usual: &Aim| usual.provider == aim.provider && usual.address != aim.address;
        if self.aim.as_ref().is_some_and(is_elsewhere) {
            u64::MAX
        } else {
            self.chars
        }
    }
}

struct ChosenSize {
    chars: u64,
    /// This says how the size falls short of what the jobs send.
    note: Option<String>,
}

impl ChosenSize {
    fn like_jobs(jobs_tokens: Option<u64>) -> Self {
        let tokens = jobs_tokens.unwrap_or(ASSUMED_JOB_TOKENS);
        let note = || {
            format!(
                "Hermes shows no prompt sizes, so {} tokens were sent",
                human::count(tokens)
            )
        };
        Self {
            chars: size::chars_for(tokens).clamp(Size::SMALLEST_CHARS, size::LARGEST_CHARS),
            note: jobs_tokens.is_none().then(note),
        }
    }

    fn beside_jobs(chars: u64, jobs_tokens: Option<u64>) -> Self {
        let tested = size::tokens_in(chars);
        let larger = jobs_tokens.filter(|tokens| *tokens > tested);
        let note = larger.map(|tokens| {
            format!(
                "tested {} tokens; your jobs send {}",
                human::count(tested),
                human::count(tokens)
            )
        });
        Self { chars, note }
    }
}

/// This is what `size = "auto"` sends.
pub fn chars_like_jobs(jobs_tokens: Option<u64>) -> u64 {
    ChosenSize::like_jobs(jobs_tokens).chars
}

/// Any request to a provider has these limits by default, whether it is a probe or real work.
pub fn usual_limits() -> Limits {
    Limits {
        retries: RETRIES,
        ..Limits::once(TIMEOUT)
    }
}

fn limits(shared: &SharedSettings, resolver: &Resolver, providers: usize) -> Limits {
    let defaults = Limits {
        slow_after: Some(SLOW_AFTER),
        ..usual_limits()
    };
    let mut limits = resolver.limits(defaults, shared);
    // Under a short timeout the default gives way, so that a hang still leaves time for a fallback.
    let share = if providers > 1 {
        limits.timeout / 2
    } else {
        limits.timeout
    };
    let default = ATTEMPT_TIMEOUT.min(share);
    if limits.attempt_timeout.is_none() && default < limits.timeout {
        limits.attempt_timeout = Some(default);
    }
    limits
}

/// This holds for any request to a provider, whether it is a probe or real work.
pub const fn advice(reason: Reason) -> Option<&'static str> {
    match reason {
        Reason::Deadline => Some("The provider hangs. Hold its jobs."),
        Reason::Protocol => {
            Some("Check that base_url is the API's address and that `api` names its wire.")
        }
        Reason::Config => Some("Check the provider's address, model and key."),
        _ => None,
    }
}

impl Task for Spec {
    const NAME: &'static str = "llm";

    async fn run(self, _: &Briefing, reporter: &Reporter) -> Result<Finding, Failure> {
        probe::run(&self, reporter).await
    }

    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        require_file("ca_file", self.endpoint.destination.ca_file.as_deref())?;
        Ok(Vec::new())
    }
}
