//! A call is planned as a run with a target for each leg, and is then left to the engine's attempt loop.

use std::cell::RefCell;
use std::time::Duration;

use engine::plan::{Method, Plan, Purpose};
use engine::session::Session;
use model::finding::Failure;
use model::kind::Kind;
use model::limits::Limits;
use model::policy::guard::probe_name;
use model::reason::Reason;
use model::recipe::{Recipe, Target};
use model::record::Record;
use model::redact::Redactor;
use model::secret::Secret;
use model::text::cut;
use model::watch::Watch;
use probes::kind::{KindRules, USUAL_TIMEOUT};
use probes::kinds::llm;

use tokio::sync::oneshot;
use tokio::time::Instant;
use warden::{Interrupts, id};

use super::cache::ProviderCache;
use super::choosing::{Chosen, choose_legs};
use super::client::Client;
use super::executor::CallExecutor;
use super::leg::Leg;
use super::request::CallRequest;
use crate::budget::Budget;
use crate::routes::Route;
use crate::wire::{Caller, ClientReply};

const RULES: KindRules = KindRules::of(Kind::GUARD).advising(advice);
const LONGEST_MODEL_NAME: usize = 200;

/// A call needs these of the server.
#[derive(Clone, Copy)]
pub struct Facilities<'a> {
    pub session: &'a Session<'a>,
    pub cache: &'a ProviderCache,
    pub budget: &'a Budget,
    pub redactor: &'a Redactor,
    /// This is the identity of the configuration.
    pub config: Option<&'a str>,
    /// This stands for the key of the provider, for the one job that we run.
    pub token: Option<&'a Secret>,
    pub client_left: &'a Interrupts,
}

/// The client has its reply before this gives the call's record.
pub async fn answer(
    facilities: Facilities<'_>,
    route: &Result<Route, Failure>,
    request: &CallRequest,
    reply_to: oneshot::Sender<ClientReply>,
) -> Record {
    let Facilities {
        session,
        cache,
        budget,
        redactor,
        config,
        token,
        client_left,
    } = facilities;
    let id = id::new();
    let model = model_for_the_record(request, redactor);
    let (caller, total) = match route {
        Ok(route) => (
            route.identify(&request.headers, token),
            route.upstream.limits.timeout,
        ),
        Err(_) => (Caller::Anyone, Duration::ZERO),
    };
    let executor = CallExecutor {
        request,
        caller,
        client: Client::new(request.api(), reply_to),
        id: &id,
        end: Instant::now() + total,
        cache,
        budget,
        recorder: session.recorder(),
        redactor,
        client_left,
        last_resort: RefCell::default(),
        trial: RefCell::default(),
    };
    let mut recipe = match route {
        Ok(route) => recipe(
            &executor,
            route,
            choose_legs(&executor, route, model.clone()).await,
        ),
        Err(failure) => Recipe::new(Err(failure.clone()), Limits::once(USUAL_TIMEOUT)),
    };
    let provider = &request.addressed.provider;
    recipe.details.provider = Some(provider.clone());
    let aim = route.as_ref().ok().map(|route| route.aim_of(&model));
    recipe.details.model = Some(model);
    let mut plan = Plan::new(&probe_name(provider), RULES, Purpose::OneOff, recipe);
    plan.method = Method::GuardPolicy;
    plan.run_id = Some(id.clone());
    plan.watch = Some(Watch {
        config: config.map(str::to_owned),
        aim,
        configured: route.as_ref().is_ok_and(|route| route.is_configured),
        ..Watch::default()
    });
    session
        .run_in_process(&plan, &executor, redactor, client_left)
        .await
}

fn model_for_the_record(request: &CallRequest, redactor: &Redactor) -> String {
    redactor.line(cut::first_chars(&request.body.model(), LONGEST_MODEL_NAME))
}

fn recipe<'a>(call: &CallExecutor, route: &Route, chosen: Chosen<'a>) -> Recipe<Leg<'a>> {
    let of_provider = route.upstream.limits;
    let limits = Limits {
        backoff: vec![of_provider.backoff],
        ..Limits::once(call.request.longest_hold(of_provider.timeout))
    };
    let target = |leg: Leg<'a>| Target {
        provider: Some(leg.provider_use(call.request)),
        work: Ok(leg),
    };
    let mut recipe = Recipe::with_targets(chosen.legs.into_iter().map(target).collect(), limits);
    if !chosen.notes.is_empty() {
        recipe.note = Some(chosen.notes.join("; "));
    }
    recipe
}

fn advice(reason: Reason) -> Option<&'static str> {
    match reason {
        Reason::Deadline => Some(
            "See that the provider has a working `fallback`. If its model thinks silently for this long, raise `first_output` in [guard], and the client's own timeout above that.",
        ),
        Reason::Fallback => Some(
            "Nothing failed, but the fallback is being paid for. `probe-runner status` shows how much.",
        ),
        Reason::Config => Some(
            "If the provider refused the request, the client's own error has its words. Otherwise run `probe-runner check`.",
        ),
        Reason::TooLarge | Reason::Refused => {
            Some("The client's own error has the provider's words.")
        }
        _ => llm::advice(reason),
    }
}
