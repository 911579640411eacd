//! `preflight` says whether it is safe to enable a job, or everything, and why not.

mod evidence;
mod stored;

use hermes::triage::JobChecklist;
use model::checklist::CheckLine;
use model::reason::Status;
use probes::kinds::hermes_cron::{Question, READ_LIMIT};
use probes::resolve::Overrides;
use probes::work::Work;

use super::checklist::{mistake_line, mistake_lines, notification_lines};
use crate::admission::{Bar, Conditions, Thoroughness};
use crate::breakers;
use crate::config::{Config, NoSuchProbe};
use crate::context::{Context, GeneralMistake};
use crate::gates::{self, Checked};
use crate::notify::Notifier;
use crate::plan::Purpose;
use crate::planner::Planner;
use crate::session::{Session, Setup, StartError, supervise};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Breakers(#[from] breakers::Error),
}

/// The job may be one of the configuration, of Hermes, or of both.
pub fn of_job(context: &Context, name: &str) -> Result<Vec<CheckLine>, Error> {
    let config = context.load_config()?;
    let mut planner = context.planner(&config, Overrides::default())?;
    let conditions = Conditions::plan(&mut planner, name, Purpose::Awaited)?;
    let question = question_for_hermes(&mut planner, name);
    let setup = Setup::recording(conditions.probe_count().max(1));
    supervise(context, &mut planner, setup, async |session| {
        let admission = conditions.admit(session, Thoroughness::Everything).await;
        if let Some(bar) = &admission.bar {
            return Ok(vec![bar_line(bar)]);
        }
        let in_hermes = hermes_lines(session, question.as_ref(), &admission.needs, &config).await;
        if conditions.is_empty() && in_hermes.is_none() {
            return Ok(vec![nothing_to_check_for(name, &config)]);
        }
        let mut lines = vec![CheckLine::new(Status::Ok, "not superseded", "")];
        lines.extend(admission.needs.iter().map(|need| gate_line("needs", need)));
        lines.extend(admission.breaker.as_ref().map(stored::breaker_line));
        lines.extend(stored::run_lines(session, Some(name)).await?);
        lines.extend(in_hermes.unwrap_or_default());
        lines.extend(interruption_line(session));
        Ok(lines)
    })?
}

pub fn of_everything(context: &Context) -> Result<Vec<CheckLine>, Error> {
    let config = context.load_config()?;
    let mut planner = context.planner(&config, Overrides::default())?;
    let current_jobs = config
        .jobs
        .values()
        .filter(|job| job.superseded_by.is_none() && job.enabled != Some(false));
    let needed = current_jobs
        .flat_map(|job| &job.needs)
        .map(toml::Spanned::get_ref);
    let enabled = config.probes.iter().filter(|probe| probe.is_enabled());
    let plans = planner.plan_gates(
        enabled.map(|probe| &probe.name).chain(needed),
        Purpose::Awaited,
    )?;
    if plans.is_empty() && config.jobs.is_empty() {
        let why = format!("no probe or job is configured {}", config.searched());
        return Ok(vec![CheckLine::new(
            Status::Unknown,
            "something to check",
            why,
        )]);
    }
    let mut lines = mistake_lines(&config.mistakes);
    lines.extend(notification_lines(
        &Notifier::prepare(&mut planner, &[]),
        &config,
    ));
    supervise(
        context,
        &mut planner,
        Setup::recording(plans.len()),
        async |session| {
            for checked in gates::check(session, &plans).await {
                lines.push(gate_line("probe", &checked));
            }
            lines.extend(stored::all_breaker_lines(session, &config).await?);
            lines.extend(stored::run_lines(session, None).await?);
            lines.extend(interruption_line(session));
            Ok(lines)
        },
    )?
}

fn question_for_hermes(planner: &mut Planner, job: &str) -> Option<Work> {
    let jobs_file = planner.resolver.hermes.file("cron/jobs.json").ok()?;
    if !jobs_file.exists() {
        return None;
    }
    Some(
        Question::Preflight {
            job: job.to_owned(),
        }
        .work(&mut planner.resolver),
    )
}

/// Gives `None` if there is no Hermes, or it has no such job.
async fn hermes_lines(
    session: &Session<'_>,
    question: Option<&Work>,
    needs: &[Checked],
    config: &Config,
) -> Option<Vec<CheckLine>> {
    match session
        .ask::<Option<JobChecklist>>(question?, READ_LIMIT)
        .await
    {
        Ok(job) => {
            let job = job?;
            let missing = evidence::missing_evidence(&job, needs, config);
            Some(job.lines.into_iter().chain(missing).collect())
        }
        Err(why) => Some(vec![CheckLine::new(
            Status::Unknown,
            "Hermes job",
            why.to_string(),
        )]),
    }
}

fn bar_line(bar: &Bar) -> CheckLine {
    match bar {
        Bar::Mistake(mistake) => mistake_line(mistake),
        Bar::Disabled => {
            CheckLine::new(Status::Failing, "enabled", "its table says enabled = false")
        }
        Bar::SupersededBy(successor) => CheckLine::new(
            Status::Failing,
            "not superseded",
            format!("it is superseded by {successor}"),
        )
        .advise(Some(format!(
            "Leave it off, and enable {successor} instead."
        ))),
    }
}

fn nothing_to_check_for(job: &str, config: &Config) -> CheckLine {
    let searched = config.searched();
    let why =
        format!("{job} has no needs, breaker or superseded_by {searched}, and is not a Hermes job");
    let advice = format!("Add a [jobs.{job}] table with needs = [\"PROBE\"].");
    CheckLine::new(Status::Unknown, "something to check", why).advise(Some(advice))
}

fn gate_line(role: &str, checked: &Checked) -> CheckLine {
    let record = &checked.record;
    let status = if checked.is_open() {
        Status::Ok
    } else if record.status == Status::Unknown {
        Status::Unknown
    } else {
        Status::Failing
    };
    CheckLine::new(
        status,
        format!("{role} {}", record.probe),
        checked.describe(),
    )
    .advise(record.advice.as_ref())
}

fn interruption_line(session: &Session) -> Option<CheckLine> {
    session
        .is_interrupted()
        .then(|| CheckLine::new(Status::Unknown, "finished", "interrupted"))
}
