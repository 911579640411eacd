//! A recipe is all that a run needs, resolved before it starts. `Work` is whatever its executor knows how to do.

use std::rc::Rc;
use std::time::Duration;

use crate::details::Details;
use crate::finding::Failure;
use crate::limits::Limits;
use crate::policy::verdict::Subject;
use crate::provider::size::{self, Size};
use crate::watch::Aim;

/// A fact is a label and a value, which `check` and `--dry-run` show.
pub type Fact = (&'static str, String);

#[derive(Clone)]
pub struct Recipe<Work> {
    /// The first is tried first, and the others are its fallbacks.
    pub targets: Vec<Target<Work>>,
    pub limits: Limits,
    pub prompt_chars: Option<u64>,
    /// There is none for work with no address, or with one that cannot be worked out.
    pub aim: Option<Aim>,
    /// This gives the first target with a prompt of another size, if the prompt is ours to choose.
    pub resize: Option<Rc<dyn Fn(u64) -> Target<Work>>>,
    /// These are known before the run, so even a run that is killed has them.
    pub details: Details,
    /// This is added to the summary.
    pub note: Option<String>,
    /// This is probably a mistake in the set-up, but could be meant.
    pub doubt: Option<String>,
}

#[derive(Clone)]
pub struct Target<Work> {
    /// A mistake in one probe's set-up is that probe's result, and does not stop the others.
    pub work: Result<Work, Failure>,
    pub provider: Option<ProviderUse>,
}

/// This is what one request asks of a provider, and what may hold it back.
#[derive(Clone)]
pub struct ProviderUse {
    pub name: String,
    pub model: String,
    pub origin: Option<String>,
    pub prompt_chars: u64,
    pub tokens_per_day: Option<u64>,
    /// This is set if the provider's breaker may refuse the request. A breaker never blinds a probe.
    pub breaker_cooldown: Option<Duration>,
    /// The request is smaller than its probe's own, or goes elsewhere, so its success says nothing to the breaker.
    pub is_stand_in: bool,
    pub facts: Vec<Fact>,
}

impl ProviderUse {
    pub fn expected_tokens(&self) -> u64 {
        size::tokens_in(self.prompt_chars)
    }
}

impl<Work> Recipe<Work> {
    pub fn new(work: Result<Work, Failure>, limits: Limits) -> Self {
        Self::with_targets(
            vec![Target {
                work,
                provider: None,
            }],
            limits,
        )
    }

    pub fn with_targets(targets: Vec<Target<Work>>, limits: Limits) -> Self {
        Self {
            targets,
            limits,
            prompt_chars: None,
            aim: None,
            resize: None,
            details: Details::default(),
            note: None,
            doubt: None,
        }
    }

    /// Gives the small request that shows whether only large ones fail.
    pub fn control(&self) -> Option<Target<Work>> {
        let resize = self.resize.as_ref()?;
        let is_large = self.prompt_chars? > Size::SMALLEST_CHARS;
        is_large.then(|| resize(Size::SMALLEST_CHARS))
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject {
            target_names: self.targets.iter().map(Target::name).collect(),
            prompt_chars: self.prompt_chars,
            slow_after: self.limits.slow_after,
            notes: self
                .note
                .iter()
                .chain(&self.doubt)
                .map(String::as_str)
                .collect(),
        }
    }
}

impl<Work> Target<Work> {
    fn name(&self) -> &str {
        self.provider
            .as_ref()
            .map_or("it", |provider| &provider.name)
    }
}
