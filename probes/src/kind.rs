//! A kind of probe implements [`ProbeKind`] for its settings. Nothing outside its own module needs to know it by name.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use model::details::Details;
use model::kind::Kind;
use model::reason::Reason;
use model::recipe::Recipe;
use model::record::Record;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use toml::de::ValueDeserializer;

use crate::resolve::Resolver;
use crate::shared_settings::SharedSettings;
use crate::task::TaskRunner;
use crate::work::Work;

/// A probe gets this long, unless its kind or its table says otherwise.
pub const USUAL_TIMEOUT: Duration = Duration::from_mins(1);
/// A kind that takes one quick look gets this long.
pub const QUICK_TIMEOUT: Duration = Duration::from_secs(10);

/// The doc comments of the settings' fields become the JSON Schema's descriptions.
pub trait ProbeKind: DeserializeOwned + JsonSchema + 'static {
    const RULES: KindRules;
    /// A kind that only runs the user's own command has no task.
    const TASK: Option<TaskRunner>;
    /// A probe of this kind exists under this name with no configuration.
    const BUILT_IN_PROBE: Option<&'static str> = None;

    /// Names a setting that could not take effect, and would so give a false sense of safety.
    fn contradiction(&self, _shared: &SharedSettings) -> Option<&'static str> {
        None
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work>;
}

/// This is how the runs of one kind are treated, whatever their settings.
#[derive(Clone)]
pub struct KindRules {
    pub kind: Kind,
    /// This gives the next step, where the kind has a more exact one than the reason alone.
    pub advice: fn(Reason) -> Option<&'static str>,
    /// A wait is over after this many passes in a row.
    pub passes_needed: u32,
    pub reuse: Option<Reuse>,
    /// Its failure is a fact that a second look would not change, so the first is told.
    pub is_settled: bool,
}

/// A gate takes an earlier result in place of a new run, for a target that must not be asked often.
#[derive(Clone, Copy)]
pub struct Reuse {
    pub within: Duration,
    /// This says whether a record speaks for the run that is planned with these details.
    pub speaks_for: fn(&Record, &Details) -> bool,
}

impl KindRules {
    pub const fn of(kind: Kind) -> Self {
        Self {
            kind,
            advice: |_| None,
            passes_needed: 1,
            reuse: None,
            is_settled: false,
        }
    }

    pub const fn advising(mut self, advice: fn(Reason) -> Option<&'static str>) -> Self {
        self.advice = advice;
        self
    }

    pub const fn needing_passes(mut self, passes: u32) -> Self {
        self.passes_needed = passes;
        self
    }

    pub const fn settled(mut self) -> Self {
        self.is_settled = true;
        self
    }

    pub const fn reusing(mut self, reuse: Reuse) -> Self {
        self.reuse = Some(reuse);
        self
    }
}

/// This is a line of the table of kinds.
pub struct KindEntry {
    pub rules: KindRules,
    pub built_in_probe: Option<&'static str>,
    pub read: fn(ValueDeserializer) -> Result<KindSettings, toml::de::Error>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) task: Option<TaskRunner>,
}

impl KindEntry {
    pub(crate) const fn of<K: ProbeKind>() -> Self {
        Self {
            rules: K::RULES,
            built_in_probe: K::BUILT_IN_PROBE,
            read: |keys| K::deserialize(keys).map(|settings| Rc::new(settings) as KindSettings),
            schema: K::json_schema,
            task: K::TASK,
        }
    }

    pub fn name(&self) -> &str {
        self.rules.kind.name()
    }
}

/// These are the settings of a probe of any kind.
pub type KindSettings = Rc<dyn AnySettings>;

pub trait AnySettings: Any {
    fn rules(&self) -> KindRules;
    fn contradiction(&self, shared: &SharedSettings) -> Option<&'static str>;
    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work>;
}

impl<K: ProbeKind> AnySettings for K {
    fn rules(&self) -> KindRules {
        K::RULES
    }

    fn contradiction(&self, shared: &SharedSettings) -> Option<&'static str> {
        ProbeKind::contradiction(self, shared)
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        ProbeKind::recipe(self, shared, resolver)
    }
}

impl dyn AnySettings {
    pub fn of_kind<K: ProbeKind>(&self) -> Option<&K> {
        (self as &dyn Any).downcast_ref()
    }
}
