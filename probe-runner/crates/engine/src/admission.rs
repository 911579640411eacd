//! One function says whether a job may run. `timeout` acts on its answer, and `preflight` shows it.

use model::finding::Failure;
use model::policy::breaker::Admission;
use model::reason::Reason;
use model::watch::Aim;
use store::Database;

use crate::breakers::{Circuit, Standing};
use crate::config::NoSuchProbe;
use crate::gates::{self, Checked};
use crate::plan::{Plan, Purpose};
use crate::planner::Planner;
use crate::session::Session;

/// A job must meet these before it starts.
#[derive(Default)]
pub struct Conditions {
    bar: Option<Bar>,
    circuit: Option<Circuit>,
    needs: Vec<Plan>,
}

/// The configuration alone keeps the job from running.
#[derive(Clone)]
pub enum Bar {
    /// Its table has this mistake, so its conditions are not known.
    Mistake(String),
    SupersededBy(String),
    Disabled,
}

/// This says whether a job's needs are probed once it is known that the job cannot run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// No probe is spent on a job that is refused anyway.
    UntilRefused,
    /// A person wants to know all that is wrong.
    Everything,
}

#[derive(Default)]
pub struct JobAdmission {
    /// With a bar, nothing else was looked at.
    pub bar: Option<Bar>,
    /// There is none if the job has no breaker, or if the history cannot be read.
    pub breaker: Option<Standing>,
    pub needs: Vec<Checked>,
    pub was_interrupted: bool,
}

impl Conditions {
    /// `purpose` is that of the probes that the job needs.
    pub fn plan(planner: &mut Planner, job: &str, purpose: Purpose) -> Result<Self, NoSuchProbe> {
        let config = planner.config;
        if let Some(mistake) = config.job_mistake(job) {
            return Ok(Self::barred(Bar::Mistake(mistake.clone())));
        }
        let Some(settings) = config.jobs.get(job) else {
            return Ok(Self::default());
        };
        if let Some(successor) = &settings.superseded_by {
            return Ok(Self::barred(Bar::SupersededBy(successor.clone())));
        }
        // Somebody who awaits the answer may be asking whether to enable it again.
        if settings.enabled == Some(false) && purpose == Purpose::Gate {
            return Ok(Self::barred(Bar::Disabled));
        }
        let circuit = settings
            .breaker
            .as_ref()
            .map(|breaker| Circuit::of_job(job, breaker, config));
        let circuit = match circuit.transpose() {
            Ok(circuit) => circuit,
            Err(mistake) => return Ok(Self::barred(Bar::Mistake(mistake.to_string()))),
        };
        let needs =
            planner.plan_gates(settings.needs.iter().map(toml::Spanned::get_ref), purpose)?;
        Ok(Self {
            bar: None,
            circuit,
            needs,
        })
    }

    fn barred(bar: Bar) -> Self {
        Self {
            bar: Some(bar),
            ..Self::default()
        }
    }

    /// With no aim, the job must be admitted at every one at which it is run.
    pub fn aim_at(&mut self, aim: &Aim) {
        self.circuit = self
            .circuit
            .as_ref()
            .map(|circuit| circuit.at_aim(Some(&aim.id)));
    }

    pub fn is_empty(&self) -> bool {
        self.bar.is_none() && self.circuit.is_none() && self.needs.is_empty()
    }

    pub fn probe_count(&self) -> usize {
        self.needs.len()
    }

    pub async fn admit(&self, session: &Session<'_>, thoroughness: Thoroughness) -> JobAdmission {
        if self.bar.is_some() {
            return JobAdmission {
                bar: self.bar.clone(),
                ..JobAdmission::default()
            };
        }
        let mut admission = JobAdmission {
            breaker: self.refresh_breaker(session).await,
            ..JobAdmission::default()
        };
        if thoroughness == Thoroughness::Everything || admission.refusal().is_none() {
            admission.needs = gates::check(session, &self.needs).await;
            admission.was_interrupted = session.is_interrupted();
        }
        admission
    }

    /// Folds the job's stored runs into its breaker, if it has one.
    pub async fn refresh_breaker(&self, session: &Session<'_>) -> Option<Standing> {
        let circuit = self.circuit.clone()?;
        let refresh = move |store: &store::Store| {
            store.consult(|database| strictest_standing(&circuit, database))?
        };
        session.recorder().ask(refresh).await
    }
}

fn strictest_standing(
    job: &Circuit,
    database: &Database,
) -> Result<Option<Standing>, store::Error> {
    let circuits = match job.key.aim {
        Some(_) => vec![job.clone()],
        None => job.at_each_aim(database)?,
    };
    let mut standings = Vec::new();
    for circuit in circuits {
        standings.push(circuit.standing(&circuit.refresh(database)?));
    }
    Ok(standings
        .into_iter()
        .min_by_key(|standing| match standing.admission {
            Admission::Wait(_) => 0,
            Admission::Trial => 1,
            Admission::Closed => 2,
        }))
}

impl JobAdmission {
    /// Says why the job may not start, if it may not.
    pub fn refusal(&self) -> Option<Failure> {
        match &self.bar {
            Some(Bar::Mistake(mistake)) => return Some(Failure::disabled_by(mistake)),
            Some(Bar::SupersededBy(successor)) => {
                return Some(
                    Failure::new(Reason::Blocked, format!("superseded by {successor}"))
                        .advise("Take it off the schedule."),
                );
            }
            Some(Bar::Disabled) => {
                return Some(Failure::new(
                    Reason::Blocked,
                    "its table says enabled = false",
                ));
            }
            None => {}
        }
        if let Some(refusal) = self.breaker.as_ref().and_then(Standing::refusal) {
            return Some(refusal);
        }
        if self.was_interrupted {
            return Some(Failure::new(
                Reason::Interrupted,
                "interrupted before it began",
            ));
        }
        let unmet = self.unmet_need()?;
        let summary = format!(
            "it needs {}, whose result is {}",
            unmet.record.probe,
            unmet.describe()
        );
        Some(Failure::new(Reason::Blocked, summary))
    }

    pub fn unmet_need(&self) -> Option<&Checked> {
        self.needs.iter().find(|need| !need.is_open())
    }
}
