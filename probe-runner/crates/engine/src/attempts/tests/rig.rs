//! A rig runs scripted plans through the real runner, dispatcher and store.

use std::sync::{Arc, Mutex};

use model::kind::Kind;
use model::limits::Limits;
use model::reason::Reason;
use model::recipe::{ProviderUse, Recipe, Target};
use model::record::Record;
use model::redact::Redactor;
use probes::kind::KindRules;
use store::{Recorder, RetentionSource, Store};
use tempfile::TempDir;
use warden::Interrupts;

use super::script::{Script, Scripted, Step, seconds};
use crate::attempts::{Runner, Surroundings};
use crate::dispatcher::Dispatcher;
use crate::events::{Event, Observer, Observers};
use crate::plan::{Plan, Purpose};

const PROVIDERS: [&str; 3] = ["first", "second", "third"];

pub struct Rig {
    pub interrupts: Interrupts,
    pub redactor: Redactor,
    recorder: Recorder,
    observers: Observers,
    log: Arc<EventLog>,
    _state_folder: TempDir,
}

pub struct Ran {
    pub record: Record,
    /// Each attempt started this many seconds into the run.
    pub starts: Vec<u64>,
}

impl Ran {
    pub fn attempts(&self) -> Vec<Reason> {
        self.record
            .attempts
            .iter()
            .map(|attempt| attempt.reason)
            .collect()
    }
}

impl Rig {
    pub fn new() -> Self {
        let state_folder = TempDir::new().unwrap();
        let log = Arc::new(EventLog::default());
        let mut observers = Observers::default();
        observers.add(log.clone());
        let on_warning = Box::new(|warning: &store::Warning| panic!("{warning}"));
        let store = Store::at(
            state_folder.path().to_owned(),
            RetentionSource::Known(None),
            on_warning,
        );
        Self {
            interrupts: Interrupts::without_signals(),
            redactor: Redactor::default(),
            recorder: Recorder::new(store),
            observers,
            log,
            _state_folder: state_folder,
        }
    }

    pub async fn run(&self, plan: &Plan<Script>) -> Ran {
        let dispatcher = Dispatcher::new(&self.recorder, &self.observers, &[]);
        let surroundings = Surroundings {
            own_flags: &[],
            dispatcher: &dispatcher,
            interrupts: &self.interrupts,
            redactor: &self.redactor,
        };
        let executor = Scripted::new();
        let record = Runner { surroundings }.run(plan, &executor).await;
        Ran {
            record,
            starts: executor.starts.into_inner(),
        }
    }

    pub fn events(&self) -> Vec<String> {
        self.log.0.lock().unwrap().clone()
    }
}

/// Runs one plan on a rig of its own.
pub async fn run(plan: &Plan<Script>) -> Ran {
    Rig::new().run(plan).await
}

/// Each script is one provider's. The limits are the defaults of an LLM probe.
pub fn plan(scripts: &[&[Step]]) -> Plan<Script> {
    let targets = scripts
        .iter()
        .zip(PROVIDERS)
        .map(|(steps, name)| target(name, steps, 80_000))
        .collect();
    let limits = Limits {
        attempt_timeout: Some(seconds(90)),
        retries: 2,
        ..Limits::once(seconds(300))
    };
    Plan::new(
        "probe",
        KindRules::of(Kind::LLM),
        Purpose::Monitor,
        Recipe::with_targets(targets, limits),
    )
}

pub fn target(name: &str, steps: &[Step], prompt_chars: u64) -> Target<Script> {
    let provider = ProviderUse {
        name: name.to_owned(),
        model: "model".to_owned(),
        prompt_chars,
        tokens_per_day: None,
        breaker_cooldown: None,
        origin: None,
        is_stand_in: false,
        facts: Vec::new(),
    };
    Target {
        work: Ok(Script::of(steps)),
        provider: Some(provider),
    }
}

#[derive(Default)]
struct EventLog(Mutex<Vec<String>>);

impl Observer for EventLog {
    fn observe(&self, event: Event) {
        let line = match event {
            Event::Started { .. } => "started".to_owned(),
            Event::AttemptStarting { run } => format!("attempt {} starting", run.attempts.len()),
            Event::Phase { phase, .. } => phase.to_string(),
            Event::AttemptEnded { attempt, .. } => format!("attempt ended: {}", attempt.reason),
            Event::Retrying { wait, .. } => format!("retrying in {wait:?}"),
            Event::SignalSent { signal } => format!("signal {signal}"),
            Event::Finished { run } => format!("finished: {}", run.reason),
            Event::Warning(warning) => warning.to_string(),
        };
        self.0.lock().unwrap().push(line);
    }
}
