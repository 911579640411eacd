//! A snapshot is one look at a home: its settings, its jobs, their runs and what those logged.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use model::expect::Expect;
use model::sleep_log::SleepLog;
use model::time::{self, Millis};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};
use warden::clock;

use crate::agent_log::{self, RunActivity};
use crate::cron::backups::{self, PastChange};
use crate::cron::job::CronJob;
use crate::cron::pin::Pin;
use crate::cron::ticker::{self, TickerHealth};
use crate::error::Error;
use crate::home::Home;
use crate::ledger::{self, Execution};
use crate::settings::Settings;
use crate::{jobs, outputs};

/// The caller says this about a job, beyond what Hermes knows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRules {
    pub expect: Expect,
    pub superseded_by: Option<String>,
    /// If there is a mistake, the other two are not known.
    pub mistake: Option<String>,
}

pub struct Snapshot {
    pub settings: Settings,
    pub jobs: Vec<CronJob>,
    /// The period of interest starts here.
    pub since: Millis,
    pub(crate) now: Millis,
    /// The key is a job's id, and its oldest run comes first.
    pub(crate) runs: BTreeMap<String, Vec<Execution>>,
    pub(crate) notes: Vec<String>,
    /// The key is a job's id.
    activity: HashMap<String, Vec<RunActivity>>,
    /// The key is a job's name or id.
    rules: BTreeMap<String, JobRules>,
    /// Our own migrations made these, and the oldest comes first.
    pin_changes: Vec<PastChange>,
    sleep_log: SleepLog,
}

impl Snapshot {
    pub fn take(
        home: &Home,
        period: Duration,
        rules: BTreeMap<String, JobRules>,
        sleep_log: SleepLog,
    ) -> Result<Self, Error> {
        let settings = Settings::load(home)?;
        let jobs = jobs::read(home)?;
        require_sound_rules(&rules, &jobs)?;
        require_readable(settings.folder(), &jobs)?;
        let ledger = ledger::read(home, &jobs)?;
        let now = clock::now();
        let since = now - time::millis(period);
        Ok(Self {
            activity: read_activity(settings.folder(), &ledger.runs, since),
            pin_changes: backups::history(settings.folder()),
            runs: group_by_job(ledger.runs),
            notes: ledger.notes,
            settings,
            jobs,
            since,
            now,
            rules,
            sleep_log,
        })
    }

    pub fn reaching_back_to(self, since: Millis) -> Self {
        Self { since, ..self }
    }

    pub fn ticker_health(&self) -> TickerHealth {
        ticker::health(self.settings.folder(), |time| self.awake_since(time))
    }

    /// The ledger may name a job that has since been deleted.
    pub(crate) fn job(&self, id: &str) -> Option<&CronJob> {
        self.jobs.iter().find(|job| job.id == id)
    }

    pub(crate) fn rules_of(&self, job: &CronJob) -> Option<&JobRules> {
        self.rules
            .get(&job.name)
            .or_else(|| self.rules.get(&job.id))
    }

    pub(crate) fn runs_of(&self, job: &CronJob) -> &[Execution] {
        self.runs.get(&job.id).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_running(&self, job: &CronJob) -> bool {
        self.runs_of(job).iter().any(Execution::is_live)
    }

    pub(crate) fn activity_during(&self, run: &Execution) -> impl Iterator<Item = &RunActivity> {
        let of_job: &[RunActivity] = self.activity.get(&run.job_id).map_or(&[], Vec::as_slice);
        let first = of_job.partition_point(|activity| activity.at < run.started);
        let end = run.finished.unwrap_or(Millis::MAX);
        of_job[first..]
            .iter()
            .take_while(move |activity| activity.at <= end)
    }

    /// Gives the pin that the run's job had at the time, even if we have moved the job since.
    pub(crate) fn pin_during(&self, run: &Execution) -> Option<&Pin> {
        let next_change = self
            .pin_changes
            .iter()
            .find(|past| past.at > run.started && past.change.id == run.job_id);
        match next_change {
            Some(past) => Some(&past.change.before),
            None => Some(&self.job(&run.job_id)?.pin),
        }
    }

    pub(crate) fn awake_since(&self, time: Millis) -> Duration {
        self.sleep_log.awake_between(time, self.now)
    }
}

fn require_sound_rules(rules: &BTreeMap<String, JobRules>, jobs: &[CronJob]) -> Result<(), Error> {
    let mistake = jobs
        .iter()
        .flat_map(|job| [&job.name, &job.id])
        .filter_map(|key| rules.get(key))
        .find_map(|rules| rules.mistake.clone());
    match mistake {
        Some(mistake) => Err(Error::MistakeInRules(mistake)),
        None => Ok(()),
    }
}

/// These files may be absent. If they are there and closed to us, reading on would take that for a
/// run with no trouble, or with no progress.
fn require_readable(folder: &Path, jobs: &[CronJob]) -> Result<(), Error> {
    let mut paths = vec![
        folder.join(ticker::HEARTBEAT_FILE),
        folder.join(ticker::LAST_SUCCESS_FILE),
        folder.join(agent_log::CURRENT_FILE),
    ];
    for job in jobs {
        // The final dot also asks whether the folder may be entered.
        paths.push(folder.join(format!("{}/{}/.", outputs::FOLDER, job.id)));
    }
    for path in paths {
        if let Err(errno @ (Errno::EACCES | Errno::EPERM)) = access(&path, AccessFlags::R_OK) {
            return Err(Error::Forbidden { path, errno });
        }
    }
    Ok(())
}

/// The log is read back only to the start of the earliest run that reaches into the period.
fn read_activity(
    folder: &Path,
    runs: &[Execution],
    since: Millis,
) -> HashMap<String, Vec<RunActivity>> {
    let earliest = runs
        .iter()
        .filter(|run| run.is_unfinished() || run.finished.is_some_and(|at| at >= since))
        .map(|run| run.started)
        .min();
    match earliest {
        Some(earliest) => agent_log::activity_since(folder, earliest),
        None => HashMap::new(),
    }
}

fn group_by_job(runs: Vec<Execution>) -> BTreeMap<String, Vec<Execution>> {
    let mut by_job = BTreeMap::<String, Vec<Execution>>::new();
    for run in runs {
        by_job.entry(run.job_id.clone()).or_default().push(run);
    }
    by_job
}
