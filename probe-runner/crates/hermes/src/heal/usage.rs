//! A usage is what one run asked of one provider.

use model::address;
use model::watch::ProviderSite;
use serde::{Deserialize, Serialize};

use crate::agent_log::{ModelUse, RunLog};
use crate::attribution;
use crate::ledger::Execution;
use crate::providers::names;
use crate::route::ProviderRoute;
use crate::snapshot::Snapshot;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub provider: String,
    pub model: Option<String>,
    pub origin: Option<String>,
    pub prompt_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub(super) fn own(snapshot: &Snapshot, run: &Execution, log: Option<&RunLog>) -> Self {
        let route = attribution::route_of_run(snapshot, run);
        Self::on(snapshot, route, log.map_or_default(|log| log.own_use))
    }

    pub(super) fn of_fallback(snapshot: &Snapshot, log: &RunLog) -> Option<Self> {
        let callee = log.fallbacks.last()?;
        let provider = callee
            .provider
            .as_ref()
            .map(|name| names::canonical(&snapshot.settings.profile, name));
        let route = ProviderRoute {
            provider,
            model: callee.model.clone(),
            base_url: None,
        };
        Some(Self::on(snapshot, route, log.fallback_use))
    }

    fn on(snapshot: &Snapshot, route: ProviderRoute, used: ModelUse) -> Self {
        let provider = snapshot.settings.resolve(&route).ok().flatten();
        let url = provider
            .and_then(|provider| address::parse(provider.settings.base_url.as_deref()?).ok());
        Self {
            provider: route.provider.unwrap_or_default(),
            model: route.model,
            origin: url.as_ref().map(address::origin),
            prompt_tokens: used.prompt_tokens,
            output_tokens: used.output_tokens,
        }
    }

    pub fn tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.output_tokens)
    }

    pub(super) fn site(&self) -> ProviderSite {
        ProviderSite {
            name: self.provider.clone(),
            origin: self.origin.clone().unwrap_or_default(),
        }
    }
}
