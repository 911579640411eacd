//! One look at a Hermes home, and what each run in it really came to.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use model::finding::Finding;
use model::reason::Reason;
use model::sleep_log::SleepLog;
use model::text::human;
use model::time::{self, Millis};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use warden::{clock, files};

use crate::jobs::{self, CronJob};
use crate::ledger::{self, Execution};
use crate::log::{self, Call};
use crate::migrate::{self, Change};
use crate::{Home, JobRules, Route, Settings, errors, outputs};

/// Hermes's own limit.
pub const TICKER_STALE: Duration = Duration::from_secs(200);
/// The watchdog looks every few seconds, and a run takes a while to wind up.
const WATCHDOG_SLACK: Duration = Duration::from_secs(120);

pub struct Snapshot {
    pub settings: Settings,
    pub jobs: Vec<CronJob>,
    /// Each job's runs, oldest first, by job id.
    pub runs: BTreeMap<String, Vec<Execution>>,
    pub notes: Vec<String>,
    pub since: Millis,
    pub now: Millis,
    calls: HashMap<String, Vec<Call>>,
    rules: BTreeMap<String, JobRules>,
    /// Our own migrations, oldest first.
    moves: Vec<(Millis, Change)>,
    sleep_log: SleepLog,
}

pub enum State {
    Completed,
    /// Going, and making progress.
    Running(String),
    Failed {
        finding: Finding,
        is_provider: bool,
    },
    /// A status that a later Hermes has added.
    Unknown,
}

impl Snapshot {
    pub fn take(
        home: &Home,
        period: Duration,
        rules: BTreeMap<String, JobRules>,
        sleep_log: SleepLog,
    ) -> Result<Self> {
        let (settings, jobs) = (Settings::load(home)?, jobs::read(home)?);
        let names = jobs.iter().flat_map(|job| [&job.name, &job.id]);
        if let Some(mistake) = names
            .filter_map(|name| rules.get(name))
            .find_map(|rules| rules.mistake.as_ref())
        {
            anyhow::bail!("{mistake}");
        }
        require_readable(&settings.folder, &jobs)?;
        let ledger = ledger::read(home, &jobs)?;
        let now = clock::now();
        let since = now - time::millis(period);
        let earliest = ledger
            .runs
            .iter()
            .filter(|run| run.is_unfinished() || run.finished >= Some(since))
            .map(|run| run.started)
            .min();
        let calls = earliest
            .map(|earliest| log::calls_since(&settings.folder, earliest))
            .unwrap_or_default();
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        ledger
            .runs
            .into_iter()
            .for_each(|run| runs.entry(run.job_id.clone()).or_default().push(run));
        Ok(Self {
            moves: migrate::history(&settings),
            settings,
            jobs,
            runs,
            notes: ledger.notes,
            since,
            now,
            calls,
            rules,
            sleep_log,
        })
    }

    pub fn reaching_back_to(self, since: Millis) -> Self {
        Self { since, ..self }
    }

    pub fn job(&self, id: &str) -> Option<&CronJob> {
        self.jobs.iter().find(|job| job.id == id)
    }

    pub fn successor_of(&self, job: &CronJob) -> Option<&String> {
        self.rules_of(job)?.superseded_by.as_ref()
    }

    fn rules_of(&self, job: &CronJob) -> Option<&JobRules> {
        self.rules.get(&job.name).or(self.rules.get(&job.id))
    }

    pub fn runs_of(&self, id: &str) -> &[Execution] {
        self.runs.get(id).map_or(&[], Vec::as_slice)
    }

    /// By the ledger alone.
    pub fn recorded_state(&self, run: &Execution) -> State {
        let failed = |reason, summary: String, is_provider| State::Failed {
            finding: Finding::new(reason, summary),
            is_provider,
        };
        match run.status.as_str() {
            "completed" => State::Completed,
            "failed" => {
                let cause = errors::cause(
                    &run.error,
                    self.job(&run.job_id).is_some_and(CronJob::is_script),
                );
                failed(cause.reason, run.error.clone(), cause.is_provider)
            }
            "unknown" => failed(
                Reason::Zombie,
                "its owner died mid-run, as Hermes found when it restarted".into(),
                false,
            ),
            _ if !run.is_unfinished() => State::Unknown,
            _ if !run.owner_is_alive() => failed(
                Reason::Zombie,
                format!(
                    "marked {}, but its owner, process {}, is gone",
                    run.status, run.pid
                ),
                false,
            ),
            // Some jobs run one at a time, and wait their turn as `claimed`.
            "claimed"
                if self.runs.values().flatten().any(|other| {
                    other.pid == run.pid && other.status == "running" && other.owner_is_alive()
                }) =>
            {
                State::Running(format!(
                    "queued for {} behind another run",
                    human::duration(self.awake_since(run.started))
                ))
            }
            _ => self.progress(run),
        }
    }

    /// By the ledger and, for a completed run, its output file.
    pub fn state(&self, run: &Execution) -> State {
        let (state, job) = (self.recorded_state(run), self.job(&run.job_id));
        let Some(path) = matches!(state, State::Completed)
            .then(|| outputs::file_of(&self.settings.folder, run))
            .flatten()
        else {
            return state;
        };
        let expect = job
            .and_then(|job| self.rules_of(job))
            .map(|rules| &rules.expect);
        outputs::false_success(&path, job, expect).map_or(state, |finding| State::Failed {
            finding,
            is_provider: false,
        })
    }

    /// Whether its latest run, or any in the period, did anything but complete.
    pub fn has_had_trouble(&self, job: &CronJob) -> bool {
        let runs = self.runs_of(&job.id);
        runs.iter()
            .any(|run| run.status != "completed" && run.started >= self.since)
            || runs
                .last()
                .is_some_and(|run| !matches!(self.state(run), State::Completed))
    }

    pub fn has_output(&self, run: &Execution) -> bool {
        outputs::file_of(&self.settings.folder, run).is_some()
    }

    /// A living owner proves little: the gateway can be well while the job's thread is stuck.
    fn progress(&self, run: &Execution) -> State {
        let job = self.job(&run.job_id);
        let calls: Vec<_> = self
            .calls_during(run)
            .filter(|call| call.succeeded)
            .collect();
        let idle_limit = Some(self.settings.watchdog())
            .filter(|limit| !limit.is_zero())
            .unwrap_or(Duration::from_secs(600));
        let in_script = calls.is_empty()
            && job.is_some_and(|job| job.is_script() || !job.fields["script"].is_null());
        let limit = if in_script {
            self.settings.script_timeout()
        } else {
            idle_limit
        } + WATCHDOG_SLACK;
        let (age, quiet) = (
            self.awake_since(run.started),
            self.awake_since(calls.last().map_or(run.started, |call| call.at)),
        );
        let sign = match calls.iter().filter(|call| call.provider.is_some()).count() {
            0 => "no API call so far".to_owned(),
            count => format!(
                "{}, last active {} ago",
                human::plural(count, "API call"),
                human::duration(quiet)
            ),
        };
        let evidence = format!(
            "running for {} in process {}; {sign}",
            human::duration(age),
            run.pid
        );
        if quiet > limit {
            State::Failed {
                finding: Finding::new(Reason::Stuck, evidence),
                is_provider: false,
            }
        } else {
            State::Running(evidence)
        }
    }

    /// The provider that the log names for this run, else the one that its job had at the time.
    pub fn provider_of(&self, run: &Execution) -> Option<String> {
        let logged = self
            .calls_during(run)
            .find(|call| call.provider.is_some())
            .and_then(|call| match call.provider.as_deref()? {
                "custom" => self.settings.custom_at(call.base_url.as_deref()?),
                name => Some(name.to_owned()),
            });
        let moved_since = self
            .moves
            .iter()
            .find(|(at, change)| *at > run.started && change.id == run.job_id);
        let pin = moved_since
            .map(|(_, change)| &change.before)
            .or(self.job(&run.job_id).map(|job| &job.fields));
        let configured = || {
            pin.and_then(|pin| Route::of(pin).provider)
                .or_else(|| self.settings.default_route().provider)
        };
        logged
            .or_else(configured)
            .map(|name| self.settings.canonical(&name))
    }

    /// How long ago the scheduler touched one of its heartbeat files, if it writes them.
    pub fn ticker_age(&self, file: &str) -> Option<Duration> {
        let text = files::read_regular_text(&self.settings.folder.join("cron").join(file), 1 << 10)
            .ok()?;
        Some(
            self.awake_since(
                (text.split_whitespace().next()?.parse::<f64>().ok()? * 1000.0) as Millis,
            ),
        )
    }

    pub fn awake_since(&self, time: Millis) -> Duration {
        self.sleep_log.awake_between(time, self.now)
    }

    fn calls_during(&self, run: &Execution) -> impl Iterator<Item = &Call> {
        let calls = self.calls.get(&run.job_id).map_or(&[][..], Vec::as_slice);
        let end = run.finished.unwrap_or(Millis::MAX);
        calls[calls.partition_point(|call| call.at < run.started)..]
            .iter()
            .take_while(move |call| call.at <= end)
    }
}

/// These may be absent. If they are there and closed to us, reading on would take that for a run with no trouble, or
/// with no progress.
fn require_readable(folder: &std::path::Path, jobs: &[CronJob]) -> Result<()> {
    let fixed = [
        "cron/ticker_heartbeat",
        "cron/ticker_last_success",
        "logs/agent.log",
    ]
    .map(str::to_owned);
    let outputs = jobs.iter().map(|job| format!("cron/output/{}/.", job.id));
    for path in fixed
        .into_iter()
        .chain(outputs)
        .map(|name| folder.join(name))
    {
        if let Err(error @ (Errno::EACCES | Errno::EPERM)) = access(&path, AccessFlags::R_OK) {
            anyhow::bail!("cannot read {}: {}", path.display(), error.desc());
        }
    }
    Ok(())
}
