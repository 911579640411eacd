//! A Hermes home adds providers, and says how long their calls may be held.

use std::time::Duration;

use hermes::{Home, Settings, check, guard, jobs};

#[derive(Default)]
pub struct HermesUse {
    pub providers: Vec<String>,
    pub digest: String,
    watchdog: Duration,
}

impl HermesUse {
    pub fn read(home: &Home) -> Result<Self, hermes::Error> {
        if !home.exists() {
            return Ok(Self::default());
        }
        let settings = Settings::load(home)?;
        let jobs = jobs::read_if_any(home)?;
        let providers = check::providers(&settings, &jobs);
        Ok(Self {
            providers: providers
                .into_iter()
                .map(|provider| provider.name)
                .collect(),
            digest: guard::digest(&settings, &jobs),
            watchdog: settings.watchdog(),
        })
    }

    /// Gives the time after which Hermes fails a job that is waiting for this provider.
    pub fn watchdog_over(&self, provider: &str) -> Option<Duration> {
        let is_used = self.providers.iter().any(|name| name == provider);
        (is_used && !self.watchdog.is_zero()).then_some(self.watchdog)
    }
}
