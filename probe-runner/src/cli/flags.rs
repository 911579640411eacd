//! Several commands take these flags.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use model::name::{NameError, check_name};
use model::provider::Api;
use model::provider::size::Size;
use model::values::parse_limit;
use probes::resolve::{LimitOverrides, Overrides, ProviderOverrides};
use probes::shared_settings::MOST_RETRIES;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// Limit for the whole run, retries and waits included
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    pub timeout: Option<Duration>,
    /// Limit for one attempt
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    pub attempt_timeout: Option<Duration>,
    /// Retries after the first attempt
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MOST_RETRIES)))]
    pub retries: Option<u32>,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Provider")]
pub struct ProviderFlags {
    /// A provider from the configuration, from Hermes, or known by name
    #[arg(long, value_name = "NAME")]
    pub provider: Option<String>,
    /// The API's address, such as http://127.0.0.1:8080/v1. Never gets another host's key
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The model to ask
    #[arg(long)]
    pub model: Option<String>,
    /// The variable that holds the key
    #[arg(long, value_name = "VARIABLE")]
    pub api_key_env: Option<String>,
    /// The wire: chat, messages or responses
    #[arg(long, value_parser = |name: &str| serde_json::from_value::<Api>(name.into()))]
    pub api: Option<Api>,
    /// Ask for the whole reply at once
    #[arg(long)]
    pub no_stream: bool,
    /// PEM certificates to trust instead of the system's
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
}

/// What the command line says over the configuration.
#[derive(Clone, Default, clap::Args)]
pub struct OverrideFlags {
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub provider: ProviderFlags,
    /// How much an LLM probe sends: "80k chars", "130k tokens" or auto
    #[arg(long)]
    pub size: Option<Size>,
}

impl LimitFlags {
    pub fn overrides(&self) -> LimitOverrides {
        LimitOverrides {
            timeout: self.timeout,
            attempt_timeout: self.attempt_timeout,
            retries: self.retries,
        }
    }
}

impl ProviderFlags {
    pub fn overrides(&self) -> ProviderOverrides {
        ProviderOverrides {
            name: self.provider.clone(),
            base_url: self.base_url.clone(),
            model: self.model.clone(),
            api_key_env: self.api_key_env.clone(),
            api: self.api,
            no_stream: self.no_stream,
            ca_file: self.ca_file.clone(),
        }
    }
}

impl OverrideFlags {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            limits: self.limits.overrides(),
            provider: self.provider.overrides(),
            size: self.size,
            are_by_hand: is_by_hand(),
        }
    }
}

pub fn parse_name(name: &str) -> Result<String, NameError> {
    check_name(name)?;
    Ok(name.to_owned())
}

pub fn is_by_hand() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}
