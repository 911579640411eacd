//! `check` looks at every configured provider, since the guard and `call` reach those that no probe does.

use model::checklist::CheckLine;
use model::finding::Failure;
use model::provider::Provider;
use model::reason::Status;
use probes::resolve::Resolver;

use crate::planner::Planner;

/// A failure that one of the `earlier` lines has already shown is not repeated.
pub(super) fn provider_lines(planner: &mut Planner, earlier: &[CheckLine]) -> Vec<CheckLine> {
    let resolver = &mut planner.resolver;
    let mut lines = Vec::new();
    for name in planner.config.providers.keys() {
        let check = format!("provider {name}");
        match usable_provider(resolver, name) {
            Ok(provider) => {
                let notes = passed_over_fallbacks(resolver, &provider);
                lines.extend(notes.into_iter().map(|note| CheckLine::note(&check, note)));
            }
            Err(failure) if earlier.iter().any(|line| line.detail == failure.summary) => {}
            // It is only a doubt, since nothing may ever call this provider.
            Err(failure) => lines.push(CheckLine::new(Status::Degraded, check, &failure.summary)),
        }
    }
    lines
}

fn usable_provider(resolver: &mut Resolver, name: &str) -> Result<Provider, Failure> {
    let provider = resolver.choose_provider(Some(name), None)?;
    resolver.resolve_base(&provider)?.key?;
    Ok(provider)
}

/// `call` translates between wires, and the guard does not.
fn passed_over_fallbacks(resolver: &mut Resolver, provider: &Provider) -> Vec<String> {
    let Some(own_wire) = resolver.wire_of(provider) else {
        return Vec::new();
    };
    let mut notes = Vec::new();
    for fallback in &provider.fallbacks {
        if let Some(wire) = resolver.wire_of(fallback)
            && wire != own_wire
        {
            let name = &fallback.name;
            notes.push(format!(
                "the guard passes over its fallback {name}, which speaks {wire} and not {own_wire}"
            ));
        }
    }
    notes
}
