//! Breakers and ceilings refuse requests by what earlier runs have stored.

use model::reason::Reason::{Blocked, Fallback, Ok, ServerError};
use model::recipe::ProviderUse;

use super::rig::{Rig, plan};
use super::script::Step::{Ends, EndsAfter};
use super::script::{Script, seconds};
use crate::plan::Plan;

fn first_provider(plan: &mut Plan<Script>) -> &mut ProviderUse {
    plan.recipe.targets[0].provider.as_mut().unwrap()
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_sends_work_straight_to_the_fallback() {
    let rig = Rig::new();
    // The breaker goes by the wall clock, which does not skip ahead as the paused one does.
    let mut plan = plan(&[&[EndsAfter(0, ServerError)], &[Ends(Ok)]]);
    first_provider(&mut plan).breaker_cooldown = Some(seconds(120));
    assert_eq!(
        rig.run(&plan).await.attempts(),
        [ServerError, ServerError, ServerError, Ok]
    );

    let second = rig.run(&plan).await;
    assert_eq!(second.record.reason, Fallback);
    assert_eq!(second.attempts(), [Ok]);
}

#[tokio::test(start_paused = true)]
async fn a_ceiling_counts_what_earlier_runs_spent() {
    let rig = Rig::new();
    let mut plan = plan(&[&[Ends(Ok)]]);
    first_provider(&mut plan).tokens_per_day = Some(50_000);
    for verdict in [Ok, Ok, Blocked] {
        assert_eq!(rig.run(&plan).await.record.reason, verdict);
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_the_ceiling_refuses_does_not_hide_the_failure() {
    let mut plan = plan(&[&[Ends(ServerError)]]);
    first_provider(&mut plan).tokens_per_day = Some(30_000);
    let ran = Rig::new().run(&plan).await;
    assert_eq!(ran.attempts(), [ServerError]);
    assert_eq!(ran.record.reason, ServerError);
}
