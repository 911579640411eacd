//! A repair probes for the jobs that are waiting, and makes due as many as the batch has room for.

use hermes::heal::{Repeat, Survey};
use model::policy::healing::{Memory, Prospect};
use probes::kinds::hermes_cron::{Inquirer, Question, READ_LIMIT};
use warden::clock;

use super::bookkeeper::Bookkeeper;
use super::outcome::{Outcome, WhyWaiting};
use super::probe_plans::ProbePlans;
use super::prober::Prober;
use super::review::ReviewedRun;
use crate::session::Session;
use crate::workflows::hermes::error::Error;

pub struct Repair<'a> {
    pub session: &'a Session<'a>,
    pub inquirer: &'a Inquirer,
    pub bookkeeper: &'a Bookkeeper<'a>,
    pub plans: &'a ProbePlans,
    pub batch_size: usize,
}

impl Repair<'_> {
    pub async fn make(
        &self,
        survey: &Survey,
        runs: &[ReviewedRun<'_>],
        memory: &mut Memory,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let with_prospect = |prospect: Prospect| {
            runs.iter()
                .filter(move |run| run.prospect.as_ref() == Some(&prospect))
        };
        let held_places = with_prospect(Prospect::UnderWay { holds_place: true }).count();
        let free_places = self.batch_size.saturating_sub(held_places);
        let mut candidates = Vec::new();
        for run in with_prospect(Prospect::Waiting) {
            match obstacle_at_home(survey, run, free_places) {
                Some(why) => outcome.keep_waiting(&run.report.job_id, why),
                None => candidates.push(run.report),
            }
        }
        if candidates.is_empty() {
            return Ok(());
        }

        let mut prober = Prober::new(self.session, self.plans);
        let job_ids: Vec<_> = candidates.iter().map(|run| run.job_id.as_str()).collect();
        prober.probe_for(&job_ids, &mut memory.probes).await;
        self.bookkeeper.remember(memory).await?;

        let mut repeats = Vec::new();
        for run in candidates {
            if let Some(why) = prober.obstacle(&run.job_id) {
                outcome.keep_waiting(&run.job_id, why);
            } else if repeats.len() == free_places {
                outcome.keep_waiting(&run.job_id, WhyWaiting::BatchIsFull);
            } else {
                repeats.push(Repeat {
                    job_id: run.job_id.clone(),
                    run_id: run.run_id.clone(),
                });
            }
        }
        outcome.probes = prober.records;
        if repeats.is_empty() || self.session.is_interrupted() {
            return Ok(());
        }
        for repeat in self.queue(repeats, memory).await? {
            outcome.note_queued(&repeat.job_id);
        }
        Ok(())
    }

    /// A try that could not be remembered is not made, since nothing would then limit them. One whose answer is lost
    /// stays remembered, since its job may be due.
    async fn queue(&self, repeats: Vec<Repeat>, memory: &mut Memory) -> Result<Vec<Repeat>, Error> {
        for Repeat { job_id, run_id } in &repeats {
            memory.job(job_id).note_try(run_id, clock::now());
        }
        self.bookkeeper.remember(memory).await?;
        let question = self.inquirer.work_for(Question::Queue {
            repeats: repeats.clone(),
        });
        let queued: Vec<Repeat> = self.session.ask(&question, READ_LIMIT).await?;
        for repeat in repeats.iter().filter(|repeat| !queued.contains(repeat)) {
            memory.job(&repeat.job_id).take_back_try();
        }
        self.bookkeeper.remember(memory).await?;
        Ok(queued)
    }
}

fn obstacle_at_home(survey: &Survey, run: &ReviewedRun, free_places: usize) -> Option<WhyWaiting> {
    if survey.is_scheduler_down {
        Some(WhyWaiting::SchedulerIsDown)
    } else if survey.is_guard_in_trouble && run.job.is_some_and(|job| job.is_guarded) {
        Some(WhyWaiting::GuardIsInTrouble)
    } else {
        (free_places == 0).then_some(WhyWaiting::BatchIsFull)
    }
}
