//! `demo` runs the real supervisor and probes through a few scenes, against a provider that the caller simulates.

use model::reason::Reason;
use model::record::{Cleanup, Record};
use probes::resolve::Overrides;

use crate::config::{Config, NoSuchProbe};
use crate::context::{Context, GeneralMistake};
use crate::plan::Purpose;
use crate::session::{History, Session, Setup, StartError, supervise};

pub struct Scene {
    pub story: &'static str,
    pub probe: &'static str,
    /// The demo stops if the probe ends any other way.
    pub ending: Reason,
}

const SCENES: [Scene; 4] = [
    Scene {
        story: "A healthy provider reads all 80,000 characters.",
        probe: "large-context",
        ending: Reason::Ok,
    },
    Scene {
        story: "This one answers small requests, and sends only keep-alives for large ones.",
        probe: "large-context-in-a-wave",
        ending: Reason::Deadline,
    },
    Scene {
        story: "A process tree ignores TERM and holds the pipe.",
        probe: "stuck-tree",
        ending: Reason::Deadline,
    },
    Scene {
        story: "A job exits 0 having fetched nothing.",
        probe: "collector",
        ending: Reason::Expectation,
    },
];

const CONFIGURATION: &str = r#"
providers.simulated = { base_url = "BASE_URL", model = "healthy" }
probes.large-context = { kind = "llm" }
probes.large-context-in-a-wave = { kind = "llm", model = "large-hangs", timeout = "2s", retries = 0 }
probes.stuck-tree = { kind = "command", timeout = "1s", kill_after = "500ms", command = """
  trap '' TERM; sleep 600 & (sleep 600 &); echo 'started two children that ignore TERM'; wait""" }
probes.collector = { kind = "command", command = "echo 'Done: 30/30 ok, 0 err, new_articles=0'", expect.min.'new_articles=(\d+)' = 1 }
"#;

/// A large request and its control run side by side.
const SLOTS: usize = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error("the demo stopped: this should have ended in `{0}`, with nothing left running")]
    WrongEnding(Reason),
}

/// Its methods are called between runs, so they may block.
pub trait Stage {
    type Error: From<Error>;

    /// Gives the simulated provider's base URL. The wardens are forked by now, so it may start threads.
    fn start_provider(&mut self) -> Result<String, Self::Error>;
    fn introduce(&mut self, story: &str) -> Result<(), Self::Error>;
    fn show(&mut self, result: &Record) -> Result<(), Self::Error>;
}

/// `finale` plays more scenes in the same session, and is given the simulated provider's base URL.
pub fn play<S: Stage>(
    context: &Context,
    stage: &mut S,
    finale: impl AsyncFnOnce(&Session<'_>, &str, &mut S) -> Result<(), S::Error>,
) -> Result<(), S::Error> {
    let empty = Config::default();
    let planner = context.planner(&empty, Overrides::default());
    let mut planner = planner.map_err(Error::from)?;
    let setup = Setup::with_slots(SLOTS, History::Untouched);
    let played = supervise(context, &mut planner, setup, async |session| {
        let base_url = stage.start_provider()?;
        let config = Config::parse(
            &CONFIGURATION.replace("BASE_URL", &base_url),
            "/demo.toml".into(),
        );
        Scene::play_all(&SCENES, context, &config, session, stage).await?;
        finale(session, &base_url, stage).await
    });
    played.map_err(Error::from)?
}

impl Scene {
    pub async fn play_all<S: Stage>(
        scenes: &[Self],
        context: &Context,
        config: &Config,
        session: &Session<'_>,
        stage: &mut S,
    ) -> Result<(), S::Error> {
        for scene in scenes {
            stage.introduce(scene.story)?;
            let result = scene.run(context, config, session).await?;
            stage.show(&result)?;
            scene.check_ending(&result)?;
        }
        Ok(())
    }

    async fn run(
        &self,
        context: &Context,
        config: &Config,
        session: &Session<'_>,
    ) -> Result<Record, Error> {
        let mut planner = context.planner(config, Overrides::default())?;
        let plan = planner.plan(&config.probe(self.probe)?, Purpose::Awaited);
        Ok(session.run(&plan).await)
    }

    fn check_ending(&self, result: &Record) -> Result<(), Error> {
        let cleanup = result.process.as_ref().map(|process| process.cleanup);
        if result.reason == self.ending && cleanup == Some(Cleanup::Confirmed) {
            Ok(())
        } else {
            Err(Error::WrongEnding(self.ending))
        }
    }
}
