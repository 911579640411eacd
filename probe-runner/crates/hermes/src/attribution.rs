//! The ledger names no provider, so that of a past run comes from the log, or from its job's pin at the time.

use crate::agent_log::Callee;
use crate::ledger::Execution;
use crate::profile::Profile;
use crate::providers::{names, routes};
use crate::route::ProviderRoute;
use crate::snapshot::Snapshot;

const UNKNOWN: &str = "unknown";

/// Gives the route of the run's own calls. It always names a provider.
pub fn route_of_run(snapshot: &Snapshot, run: &Execution) -> ProviderRoute {
    let profile = &snapshot.settings.profile;
    let pinned = routes::of_pin(
        profile,
        &snapshot.pin_during(run).cloned().unwrap_or_default(),
    );
    let pinned_name = routes::provider_name(profile, &pinned);
    let callee = snapshot.log_of(run).map(|log| &log.callee);
    let logged_name = callee.and_then(|callee| logged_provider(profile, callee));
    let is_as_pinned = logged_name.is_none() || logged_name == pinned_name;
    ProviderRoute {
        provider: logged_name
            .or(pinned_name)
            .or_else(|| Some(UNKNOWN.to_owned())),
        model: callee
            .and_then(|callee| callee.model.clone())
            .or(pinned.model),
        base_url: pinned.base_url.filter(|_| is_as_pinned),
    }
}

fn logged_provider(profile: &Profile, callee: &Callee) -> Option<String> {
    let name = match callee.provider.as_deref()? {
        // The log calls every custom provider the same, so only the address tells them apart.
        names::CUSTOM => names::custom_at(profile, &profile.real_url(callee.base_url.as_deref()?))?,
        name => name,
    };
    Some(names::canonical(profile, name))
}
