//! The command line may say some things over the configuration.

use std::path::PathBuf;
use std::time::Duration;

use model::provider::Api;
use model::provider::size::Size;

#[derive(Clone, Default)]
pub struct Overrides {
    pub limits: LimitOverrides,
    pub provider: ProviderOverrides,
    pub size: Option<Size>,
    /// A person typed these, and is looking at the result.
    pub are_by_hand: bool,
}

#[derive(Clone, Copy, Default)]
pub struct LimitOverrides {
    pub timeout: Option<Duration>,
    pub attempt_timeout: Option<Duration>,
    pub retries: Option<u32>,
}

#[derive(Clone, Default)]
pub struct ProviderOverrides {
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub api_key_env: Option<String>,
    pub api: Option<Api>,
    pub no_stream: bool,
    pub ca_file: Option<PathBuf>,
}

impl Overrides {
    /// Says whether any of them makes sense only for an LLM probe.
    pub fn has_any_for_llm(&self) -> bool {
        let ProviderOverrides {
            name,
            base_url,
            model,
            api_key_env,
            ..
        } = &self.provider;
        self.size.is_some()
            || name.is_some()
            || base_url.is_some()
            || model.is_some()
            || api_key_env.is_some()
    }
}
