//! A provider's own limits come first, then those of `[guard]`, and then the usual ones.

use std::time::Duration;

use engine::config::{Config, GuardSettings};
use model::provider::ProviderSettings;
use model::values::Limit;

const FIRST_OUTPUT: Duration = Duration::from_mins(2);
const NEXT_OUTPUT: Duration = Duration::from_mins(2);
/// Hermes's watchdog and the SDKs both give up after ten minutes.
const TIMEOUT: Duration = Duration::from_mins(9);
const BACKOFF: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallLimits {
    pub first_output: Duration,
    pub next_output: Duration,
    pub timeout: Duration,
    pub backoff: Duration,
}

impl CallLimits {
    /// `watchdog` is that of a Hermes which calls this provider.
    pub fn of(
        provider: &ProviderSettings,
        shared: &GuardSettings,
        watchdog: Option<Duration>,
    ) -> Self {
        let usual_timeout = watchdog.map_or(TIMEOUT, |watchdog| TIMEOUT.min(watchdog / 10 * 9));
        let own = &provider.guard;
        let first_set = |own: Option<Limit>, shared: Option<Limit>| Some(own.or(shared)?.0);
        // No provider is asked a third time, so only the first wait applies.
        let backoff = match &shared.backoff {
            Some(waits) => waits.first().map_or(Duration::ZERO, |wait| wait.0),
            None => BACKOFF,
        };
        Self {
            first_output: first_set(own.first_output, shared.first_output).unwrap_or(FIRST_OUTPUT),
            next_output: first_set(own.next_output, shared.next_output).unwrap_or(NEXT_OUTPUT),
            timeout: first_set(own.timeout, shared.timeout).unwrap_or(usual_timeout),
            backoff,
        }
    }
}

/// Gives the longest that any call may take under this configuration.
pub fn longest_call(config: &Config) -> Duration {
    let unconfigured = ProviderSettings::default();
    let providers = config.providers.values().chain([&unconfigured]);
    let timeouts = providers.map(|provider| CallLimits::of(provider, &config.guard, None).timeout);
    timeouts.max().unwrap_or(TIMEOUT)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits_under(text: &str) -> CallLimits {
        let config = Config::parse(text, "/config.toml".into());
        assert_eq!(config.mistakes, [""; 0]);
        CallLimits::of(&ProviderSettings::default(), &config.guard, None)
    }

    #[test]
    fn the_example_has_the_real_defaults() {
        let example = include_str!("../../../../../examples/config.toml");
        assert!(example.contains("\nfirst_output = "));
        assert_eq!(limits_under(example), limits_under(""));
    }
}
