//! A dry run says what each target of a suite would do, and changes nothing.

use model::kind::Kind;
use model::limits::Limits;
use model::recipe::{Fact, ProviderUse, Target};
use model::redact::Redactor;
use model::text::human;
use probes::work::Work;
use store::Store;

use crate::attempts::over_ceiling;
use crate::context::Context;
use crate::plan::Plan;
use crate::planner::Planner;
use crate::workflows::description::Description;

pub struct Preview {
    pub probe: String,
    pub kind: Kind,
    pub is_fallback: bool,
    pub can_run: bool,
    /// These are redacted. If it cannot run, the last of them say why.
    pub facts: Vec<Fact>,
}

pub fn previews(context: &Context, planner: &Planner, plans: &[Plan]) -> Vec<Preview> {
    let store = context.store(planner.config).without_recording();
    let mut previews = Vec::new();
    for plan in plans {
        for (index, target) in plan.recipe.targets.iter().enumerate() {
            let description = describe(plan, target, &store);
            previews.push(Preview {
                probe: plan.name.clone(),
                kind: plan.kind().clone(),
                is_fallback: index > 0,
                can_run: description.obstacle.is_none(),
                facts: shown_facts(description, &planner.resolver.redactor),
            });
        }
    }
    previews
}

fn describe(plan: &Plan, target: &Target<Work>, store: &Store) -> Description {
    let mut description = Description::of(target);
    if let Some(provider) = &target.provider {
        let chars = plan.recipe.prompt_chars.unwrap_or_default();
        description.facts.extend(spending_facts(provider, chars));
        if description.obstacle.is_none() && provider.tokens_per_day.is_some() {
            description.obstacle = over_ceiling(provider, store.tokens_spent(&provider.name));
        }
    }
    description.facts.extend(limit_facts(&plan.recipe.limits));
    if let Some(note) = &plan.recipe.note {
        description.facts.push(("note", note.clone()));
    }
    description
}

fn spending_facts(provider: &ProviderUse, chars: u64) -> [Fact; 2] {
    let tokens = provider.expected_tokens();
    let ceiling = provider.tokens_per_day.map_or("none".into(), human::count);
    [
        ("tokens", format!("about {tokens} ({chars} chars)")),
        ("tokens_per_day", ceiling),
    ]
}

fn limit_facts(limits: &Limits) -> Vec<Fact> {
    let mut facts = vec![("timeout", human::duration(limits.timeout))];
    if let Some(limit) = limits.attempt_timeout {
        facts.push(("attempt_timeout", human::duration(limit)));
    }
    facts.push(("retries", limits.retries.to_string()));
    facts
}

fn shown_facts(description: Description, redactor: &Redactor) -> Vec<Fact> {
    let mut facts = description.facts;
    if let Some(obstacle) = description.obstacle {
        facts.push(("error", obstacle.summary.clone()));
        if let Some(advice) = &obstacle.advice {
            facts.push(("advice", advice.clone()));
        }
    }
    for (_, value) in &mut facts {
        *value = redactor.text(value);
    }
    facts
}
