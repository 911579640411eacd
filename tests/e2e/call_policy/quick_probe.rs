//! These tests need many attempts, so each is made cheap.

use simulator::Simulator;

use crate::support::{Sandbox, provider_chain};

/// Makes `large-context` small and quick to retry, with a chain of these models and these keys.
pub fn with_chain(server: &Simulator, models: &[&str], keys: &str) -> Sandbox {
    let providers = provider_chain(server, models);
    Sandbox::with_config(&format!(
        "{providers}
         [probes.large-context]
         size = '400'
         backoff = ['10ms']
         {keys}"
    ))
}
