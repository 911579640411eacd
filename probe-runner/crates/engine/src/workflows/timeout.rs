//! `timeout` runs a job under a deadline, if its conditions admit it.

use std::path::Path;

use model::finding::Failure;
use model::kind::Kind;
use model::limits::{Limits, NO_DEADLINE};
use model::observation::Observation;
use model::reason::Reason;
use model::recipe::Recipe;
use model::record::Record;
use model::redact::find;
use model::watch::Source;
use probes::kind::KindRules;
use probes::resolve::{Overrides, Resolver};
use tokio::sync::oneshot;
use warden::{Demand, Job, JobOutcome};

use crate::admission::{Conditions, Thoroughness};
use crate::config::{Config, JobSettings, NoSuchProbe, OneOffs};
use crate::context::Context;
use crate::events::Warning;
use crate::plan::{Plan, Purpose};
use crate::planner::Planner;
use crate::session::{History, Session, Setup, Signals, StartError, USUAL_SLOTS, supervise};

const RULES: KindRules = KindRules::of(Kind::JOB).advising(advice).settled();

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is a probe's name; probes and jobs share one set of names")]
    NameOfProbe(String),
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error(transparent)]
    Start(#[from] StartError),
}

pub struct Ended {
    pub record: Record,
    /// There is none if the job was not admitted.
    pub outcome: Option<JobOutcome>,
}

/// A named job gets the `expect` of its table. `on_end` is called as soon as the job has ended, since storing and
/// telling may take a while.
pub fn run(
    context: &Context,
    name: Option<&str>,
    job: Job,
    on_end: impl FnOnce(&Ended),
) -> Result<Ended, Error> {
    run_beside(context, name, job, None, on_end, async |_, _| {})
}

/// Works like `run`, with `companion` at work in the same session. Its receiver is woken when the job has ended.
pub fn run_beside(
    context: &Context,
    name: Option<&str>,
    mut job: Job,
    guarded_provider: Option<&str>,
    on_end: impl FnOnce(&Ended),
    companion: impl AsyncFnOnce(&Session<'_>, oneshot::Receiver<()>),
) -> Result<Ended, Error> {
    // With no name there is nothing to look up, and a mistake in the configuration cannot stop the job.
    let (config, purpose, history) = match name {
        Some(_) => (
            context.load_what_is_right(),
            Purpose::Monitor,
            History::Recorded,
        ),
        None => (
            Config::default(),
            Purpose::OneOff,
            History::RecordedWithoutConfig,
        ),
    };
    let name = name.unwrap_or(OneOffs::JOB);
    if config.has_probe(name) {
        return Err(Error::NameOfProbe(name.to_owned()));
    }
    let mut planner = Planner::new(
        &config,
        context.hermes.clone(),
        Overrides::default(),
        job.timeout,
    );
    if let Some(failure) = &planner.resolver.variables().failure {
        context.warn(&Warning::Mistake(failure));
    }
    let mut conditions = Conditions::plan(&mut planner, name, Purpose::Gate)?;
    job.keeps_tails =
        purpose == Purpose::Monitor && config.jobs.get(name).is_none_or(JobSettings::keeps_output);
    if job.keeps_tails {
        note_secrets_of(&job, &mut planner.resolver);
    }
    let words: Vec<_> = job
        .command
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    let aim = planner.resolver.aim_of_command(&words, Source::Caller);
    conditions.aim_at(&aim);
    let mut recipe = recipe(&config, name, job);
    recipe.aim = Some(aim);
    recipe.details.provider = guarded_provider.map(str::to_owned);
    let plan = planner.adopt(name, RULES, purpose, recipe);

    let demand = Demand {
        probes: conditions.probe_count().min(USUAL_SLOTS),
        job: true,
    };
    let setup = Setup {
        demand,
        history,
        signals: Signals::Interrupt,
    };
    let (tell_end, job_ended) = oneshot::channel();
    let on_end = |ended: &Ended| {
        on_end(ended);
        let _ = tell_end.send(());
    };
    let ended = supervise(context, &mut planner, setup, async |session| {
        let job = admit_and_run(session, &plan, &conditions, on_end);
        let (ended, ()) = tokio::join!(job, companion(session, job_ended));
        ended
    })?;
    Ok(ended)
}

/// A job is known by this name in its record and in our messages.
pub fn program_name(job: &Job) -> String {
    let name = Path::new(&job.command[0]).file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// Those in our own environment, which the job inherits, are known already.
fn note_secrets_of(job: &Job, resolver: &mut Resolver) {
    let words: Vec<_> = job
        .command
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    resolver.note_secrets_in_command(&words);
    for (name, value) in &job.env {
        resolver.redactor.extend(find::in_value(name, value));
    }
}

fn recipe(config: &Config, name: &str, mut job: Job) -> Recipe<Job> {
    if let Some(settings) = config.jobs.get(name) {
        job.expect = settings.expect.clone();
    }
    let program = program_name(&job);
    let limits = Limits::once(job.timeout.unwrap_or(NO_DEADLINE));
    let mut recipe = Recipe::new(Ok(job), limits);
    recipe.details.add_evidence("program", program);
    recipe
}

async fn admit_and_run(
    session: &Session<'_>,
    plan: &Plan<Job>,
    conditions: &Conditions,
    on_end: impl FnOnce(&Ended),
) -> Ended {
    let exclusive = session.runner.claim(plan);
    let executor = session.job_executor(plan.recipe.details.provider.as_deref());
    let record = match &exclusive {
        None => {
            session
                .runner
                .record_as(
                    plan,
                    Failure::new(Reason::Overlap, "an earlier run is still going"),
                )
                .await
        }
        Some(exclusive) => match refusal(session, conditions).await {
            Some(refusal) => session.runner.record_as(plan, refusal).await,
            None => session.runner.run_claimed(plan, &executor, exclusive).await,
        },
    };
    let ended = Ended {
        record,
        outcome: executor.into_outcome(),
    };
    on_end(&ended);
    // These are done under the claim, so that the next caller sees what this trial decided.
    session.commit().await;
    conditions.refresh_breaker(session).await;
    drop(exclusive);
    ended
}

async fn refusal(session: &Session<'_>, conditions: &Conditions) -> Option<Observation> {
    let admission = conditions.admit(session, Thoroughness::UntilRefused).await;
    let mut refusal = Observation::from(admission.refusal()?);
    refusal.details.caused_by = admission.unmet_need().map(|need| need.record.id.clone());
    Some(refusal)
}

fn advice(reason: Reason) -> Option<&'static str> {
    (reason == Reason::ExitCode).then_some("The job failed by itself.")
}
