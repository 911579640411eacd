//! These types describe a provider of language models, without talking to one.

mod api;
mod found;
pub mod known;
mod settings;
pub mod size;

pub use self::api::Api;
pub use self::found::{KeySource, Provider};
pub use self::settings::{DEFAULT_PROVIDER_COOLDOWN, DEFAULT_TOKENS_PER_DAY, ProviderSettings};
