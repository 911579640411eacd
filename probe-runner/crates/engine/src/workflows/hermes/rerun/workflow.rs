//! The jobs are chosen and told first. Only a confirmed request goes on to probe and queue.

use hermes::{Snapshot, TickerHealth};

use super::backlog::{self, Backlog};
use super::batches::{BatchRunner, Probes};

use super::request::Request;
use super::steps::{Conclusion, Narrator, Outcome, Step};
use crate::context::Context;
use crate::session::{Setup, supervise};
use crate::workflows::hermes::error::Error;
use crate::workflows::hermes::home_reader::HomeReader;
use crate::workflows::hermes::probing;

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

    let mut backlog = Backlog::choose(&snapshot, request, &mut narrator)?;
    let job_count = backlog.jobs_taken();
    if job_count == 0 {
        return Ok(narrator.conclude(Conclusion::NothingToRerun));
    }
    if !request.is_confirmed {
        return Ok(narrator.conclude(Conclusion::NotConfirmed { planned: job_count }));
    }
    check_scheduler(&snapshot, &mut narrator)?;

    // Any job may yet fail, and no plan can be made once the probes have begun.
    let mut probes = Probes::new();
    for route in snapshot
        .jobs
        .iter()
        .filter_map(|job| backlog::route_of(&snapshot, job))
    {
        if request.probes_providers && !probes.contains_key(&route) {
            let probe = probing::plan_for_route(context, &mut planner, &snapshot.settings, &route);
            probes.insert(route, probe);
        }
    }
    supervise(
        context,
        &mut planner,
        Setup::recording(1),
        async |session| {
            BatchRunner::new(session, request, reader)
                .run_all(&mut backlog, &probes, &mut narrator)
                .await?;
            let taken = backlog.jobs_taken();
            let conclusion = if request.follows_runs {
                Conclusion::Ran {
                    planned: taken,
                    completed: narrator.completed,
                }
            } else {
                Conclusion::LeftDue {
                    planned: taken,
                    due: narrator.left_due,
                }
            };
            Ok(narrator.conclude(conclusion))
        },
    )?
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
