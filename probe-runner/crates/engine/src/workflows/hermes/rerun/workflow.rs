//! The jobs are chosen and told first. Only a confirmed request goes on to probe and queue.

use std::collections::BTreeMap;

use hermes::jobs::{self, CronJob};
use hermes::rerun::{eligibility, has_had_trouble};
use hermes::{ProviderRoute, Snapshot, TickerHealth};

use super::batches::{BatchRunner, Group};
use super::home_reader::HomeReader;
use super::request::Request;
use super::steps::{Conclusion, Narrator, Outcome, Step};
use crate::context::Context;
use crate::session::{Setup, supervise};
use crate::workflows::hermes::error::Error;
use crate::workflows::hermes::probing;

/// Script jobs have no route.
type JobsByRoute<'a> = BTreeMap<Option<ProviderRoute>, Vec<&'a CronJob>>;

pub fn rerun(
    context: &Context,
    request: &Request,
    mut on_step: impl FnMut(Step),
) -> Result<Outcome, Error> {
    let config = context.load_config()?;
    let mut planner = probing::planner(context, &config, request.overrides.clone())?;
    let mut reader = HomeReader::new(context, &config, request.period());
    let snapshot = reader.read()?;
    let mut narrator = Narrator::new(request, planner.resolver.redactor.clone(), &mut on_step);

    let chosen = choose_jobs(&snapshot, request, &mut narrator)?;
    let job_count = chosen.values().map(Vec::len).sum();
    if job_count == 0 {
        return Ok(narrator.conclude(Conclusion::NothingToRerun));
    }
    if !request.is_confirmed {
        return Ok(narrator.conclude(Conclusion::NotConfirmed { planned: job_count }));
    }
    check_scheduler(&snapshot, &mut narrator)?;

    let mut groups = Vec::new();
    for (route, jobs) in chosen {
        let probe = route.filter(|_| request.probes_providers).map(|route| {
            probing::plan_for_route(context, &mut planner, &snapshot.settings, &route)
        });
        groups.push(Group { jobs, probe });
    }
    supervise(
        context,
        &mut planner,
        Setup::recording(1),
        async |session| {
            let mut runner = BatchRunner::new(session, request, reader);
            for group in &groups {
                runner.run_group(group, &mut narrator).await?;
            }
            Ok(narrator.conclude(Conclusion::Ran {
                planned: job_count,
                completed: narrator.completed,
            }))
        },
    )?
}

fn choose_jobs<'a>(
    snapshot: &'a Snapshot,
    request: &Request,
    narrator: &mut Narrator,
) -> Result<JobsByRoute<'a>, hermes::Error> {
    let mut chosen = JobsByRoute::new();
    for job in jobs::select(&snapshot.jobs, &request.jobs)? {
        match eligibility(snapshot, job, request.scope) {
            Ok(failure) => {
                narrator.planned(job, &failure);
                let route = (!job.is_script()).then(|| snapshot.settings.route_of(job));
                chosen.entry(route).or_default().push(job);
            }
            Err(why) => {
                // A job that has never been in trouble is not worth a line, unless it was asked for.
                if request.names_jobs() || has_had_trouble(snapshot, job) {
                    narrator.skipped(job, &why);
                }
            }
        }
    }
    Ok(chosen)
}

fn check_scheduler(snapshot: &Snapshot, narrator: &mut Narrator) -> Result<(), Error> {
    match snapshot.ticker_health() {
        TickerHealth::Stale(age) | TickerHealth::Stopped(age) => {
            return Err(Error::SchedulerStopped(age));
        }
        TickerHealth::NoHeartbeat => narrator.tell(Step::NoTickerHeartbeat),
        TickerHealth::Ticking | TickerHealth::Failing(_) => {}
    }
    Ok(())
}
