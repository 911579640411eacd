//! A snapshot is one look at a home: its settings, its jobs, their runs and what those logged.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use model::sleep_log::SleepLog;
use model::time::{self, Millis};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use warden::clock;

use crate::agent_log::{self, RunLog};
use crate::cron::backups::{self, PastChange};
use crate::cron::job::{CronJob, LastRun, NOTING_TAKES};
use crate::cron::pin::Pin;
use crate::cron::ticker::{self, Heartbeat, TickerHealth};
use crate::error::Error;
use crate::gateway::Gateway;

use crate::home::Home;
use crate::ledger::{self, Execution, RunSource};
use crate::rules::JobRules;
use crate::settings::Settings;
use crate::{jobs, outputs};

pub struct Snapshot {
    pub settings: Settings,
    pub jobs: Vec<CronJob>,
    /// The period of interest starts here.
    pub since: Millis,
    pub(crate) now: Millis,
    /// The key is a job's id, and its oldest run comes first.
    pub(crate) runs: BTreeMap<String, Vec<Execution>>,
    pub(crate) notes: Vec<String>,
    pub(crate) gateway: Gateway,
    /// The key is the id of a job that ran in the period, and has been deleted.
    pub(crate) former_names: BTreeMap<String, String>,
    /// The key is a run's id.
    logs: HashMap<String, RunLog>,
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
        let ledger = ledger::read(settings.folder(), &jobs)?;
        let now = clock::now();
        let since = now - time::millis(period);
        let folder = settings.folder();
        let heartbeat = ticker::heartbeat(folder);
        let runs = group_by_job(ledger.runs);
        let mut snapshot = Self {
            gateway: Gateway::find(folder, heartbeat, |time| sleep_log.awake_between(time, now)),
            logs: read_logs(folder, &runs, since),
            former_names: former_names(folder, &jobs, &runs, since),
            pin_changes: backups::history(folder),
            notes: ledger.notes,
            runs,
            settings,
            jobs,
            since,
            now,
            rules,
            sleep_log,
        };
        snapshot.find_owners(heartbeat);
        Ok(snapshot)
    }

    pub fn reaching_back_to(self, since: Millis) -> Self {
        Self { since, ..self }
    }

    pub fn ticker_health(&self) -> TickerHealth {
        let folder = self.settings.folder();
        match ticker::heartbeat(folder) {
            Some(heartbeat) if self.gateway == Gateway::Stopped => {
                TickerHealth::Stopped(self.awake_since(heartbeat.at))
            }
            _ => ticker::health(folder, |time| self.awake_since(time)),
        }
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

    pub(crate) fn is_due(&self, job: &CronJob) -> bool {
        job.next_run_at.is_some_and(|due| due <= self.now)
    }

    pub(crate) fn is_running(&self, job: &CronJob) -> bool {
        self.runs_of(job).iter().any(Execution::is_live)
    }

    /// Gives `None` if the run has logged nothing, or ended before the period and is not its job's last.
    pub(crate) fn log_of(&self, run: &Execution) -> Option<&RunLog> {
        self.logs.get(&run.id)
    }

    /// Gives what a job remembers of this run, if it was its last.
    pub(crate) fn memory_of(&self, run: &Execution) -> Option<&LastRun> {
        let last = self.job(&run.job_id)?.last_run.as_ref()?;
        let latest_end = run.finished? + time::millis(NOTING_TAKES);
        let is_last = self
            .runs
            .get(&run.job_id)?
            .iter()
            .rfind(|run| run.started <= last.finished)?
            .id
            == run.id;
        (is_last && last.finished <= latest_end).then_some(last)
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

    fn find_owners(&mut self, heartbeat: Option<Heartbeat>) {
        let mut runs = std::mem::take(&mut self.runs);
        for run in runs
            .values_mut()
            .flatten()
            .filter(|run| run.is_unfinished())
        {
            run.has_living_owner =
                run.owner.is_visible() || self.may_be_alive_unseen(run, heartbeat);
        }
        self.runs = runs;
    }

    /// An owner in a container may be hidden from us. Its run is then judged by its progress.
    fn may_be_alive_unseen(&self, run: &Execution, heartbeat: Option<Heartbeat>) -> bool {
        match self.gateway {
            Gateway::Foreign | Gateway::Unseen { .. } => true,
            Gateway::Unnamed { is_ticking: true } => {
                let is_the_tickers =
                    heartbeat.and_then(|heartbeat| heartbeat.pid) == Some(run.owner.pid);
                let last_progress = self.log_of(run).and_then(|log| log.last_progress);
                let is_progressing = last_progress
                    .is_some_and(|at| self.awake_since(at) <= self.settings.profile.idle_limit());
                is_the_tickers || (is_progressing && run.source != RunSource::Manual)
            }
            Gateway::Running | Gateway::Stopped | Gateway::Unnamed { is_ticking: false } => false,
        }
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

/// The log is read back only to the earliest run that reaches into the period, or is its job's last.
fn read_logs(
    folder: &Path,
    runs: &BTreeMap<String, Vec<Execution>>,
    since: Millis,
) -> HashMap<String, RunLog> {
    let is_recent =
        |run: &&Execution| run.is_unfinished() || run.finished.is_some_and(|at| at >= since);
    let recent = runs.values().flatten().filter(is_recent);
    let last = runs.values().filter_map(|of_job| of_job.last());
    let Some(earliest) = recent.chain(last).map(|run| run.started).min() else {
        return HashMap::new();
    };
    let mut logs = HashMap::new();
    let lines = agent_log::lines_since(folder, earliest);
    for (job_id, of_job) in lines.by_job {
        let runs = runs.get(&job_id).map_or(&[][..], Vec::as_slice);
        logs.extend(agent_log::by_run(runs, of_job, &lines.unowned_tools));
    }
    logs
}

fn former_names(
    folder: &Path,
    jobs: &[CronJob],
    runs: &BTreeMap<String, Vec<Execution>>,
    since: Millis,
) -> BTreeMap<String, String> {
    let mut names = BTreeMap::new();
    for (id, of_job) in runs {
        let has_run_lately = of_job
            .last()
            .is_some_and(|run| run.finished_or_started() >= since);
        if has_run_lately
            && jobs.iter().all(|job| job.id != *id)
            && let Some(name) = outputs::name_in_title(folder, id)
        {
            names.insert(id.clone(), name);
        }
    }
    names
}

fn group_by_job(runs: Vec<Execution>) -> BTreeMap<String, Vec<Execution>> {
    let mut by_job = BTreeMap::<String, Vec<Execution>>::new();
    for run in runs {
        by_job.entry(run.job_id.clone()).or_default().push(run);
    }
    by_job
}
