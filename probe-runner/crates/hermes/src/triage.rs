//! What is wrong with Hermes's jobs now, what went wrong together, and what to type next.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use model::checklist::CheckLine;
use model::finding::Finding;
use model::policy::waves;
use model::reason::{Class, Reason};
use model::redact::Redactor;
use model::text::human;
use model::time::{self, Millis, Time};
use serde::{Deserialize, Serialize};
use warden::clock;

use crate::jobs::{self, CronJob};
use crate::ledger::Execution;
use crate::snapshot::TICKER_STALE;
use crate::{Snapshot, State, rerun};

/// The scheduler looks once a minute.
const SLOT_GRACE: Duration = Duration::from_secs(300);
const SCHEDULER: &str = "(scheduler)";

#[derive(Default, Serialize, Deserialize)]
pub struct Triage {
    pub home: String,
    pub since: Time,
    pub jobs: usize,
    pub runs: usize,
    pub problems: Vec<Problem>,
    /// Failures that a later run has cleared.
    pub cleared: usize,
    pub running: Vec<Running>,
    pub waves: Vec<Wave>,
    /// Local time.
    pub failures_by_hour: [usize; 24],
    pub notes: Vec<String>,
    pub next: Option<Step>,
}

#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub job: String,
    pub job_id: Option<String>,
    pub reason: Reason,
    pub class: Option<Class>,
    pub at: Time,
    /// Set when the fault is this provider's.
    pub provider: Option<String>,
    pub summary: String,
    pub paused: bool,
    /// `hermes rerun` would take it.
    pub rerunnable: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Running {
    pub job: String,
    pub summary: String,
}

#[derive(Serialize, Deserialize)]
pub struct Wave {
    pub provider: String,
    pub jobs: Vec<String>,
    pub failures: usize,
    pub from: Time,
    pub to: Time,
    /// Script jobs ran meanwhile and none failed, so the machine and its network were well.
    pub scripts_stayed_green: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub why: String,
    pub command: String,
}

impl Problem {
    fn new(job: Option<&CronJob>, fallback_name: &str, finding: Finding, at: Millis) -> Self {
        Self {
            job: job.map_or(fallback_name, |job| &job.name).to_owned(),
            job_id: job.map(|job| job.id.clone()),
            reason: finding.reason,
            class: finding.reason.class(),
            at: Time(at),
            provider: None,
            summary: finding.summary,
            paused: job.is_some_and(CronJob::is_paused),
            rerunnable: false,
        }
    }
}

pub fn report(snapshot: &Snapshot) -> Triage {
    let home = snapshot.settings.folder.display().to_string();
    let mut report = Triage {
        home,
        since: Time(snapshot.since),
        jobs: snapshot.jobs.len(),
        notes: snapshot.notes.clone(),
        ..Triage::default()
    };
    let (mut by_provider, mut script_runs) =
        (BTreeMap::<String, Vec<(Millis, &str)>>::new(), Vec::new());
    for (id, runs) in &snapshot.runs {
        let job = snapshot.job(id);
        let name = job.map_or(id, |job| &job.name);
        let last_ended = runs.iter().rposition(|run| !run.is_live());
        for (index, run) in runs.iter().enumerate() {
            let (at, is_latest) = (
                run.finished
                    .filter(|_| run.status != "unknown")
                    .unwrap_or(run.started),
                Some(index) == last_ended,
            );
            let is_live = run.is_live();
            // A zombie stays a problem however old it is, since nothing else will ever report it.
            if run.finished.unwrap_or(run.started) < snapshot.since
                && !(is_live || is_latest && run.is_unfinished())
            {
                if is_latest && run.status != "completed" && job.is_some_and(|job| !job.is_paused())
                {
                    report.notes.push(format!(
                        "the last run of {name} failed {}, before this period",
                        clock::ago(at)
                    ));
                }
                continue;
            }
            report.runs += 1;
            let state = if is_latest {
                snapshot.state(run)
            } else {
                snapshot.recorded_state(run)
            };
            script_runs.extend(
                job.filter(|job| job.is_script() && !is_live)
                    .map(|_| (at, matches!(state, State::Completed))),
            );
            match state {
                State::Completed => {}
                State::Unknown => report.notes.extend(is_latest.then(|| {
                    format!(
                        "{name}: the status `{}` is new to us, and is not judged",
                        run.status
                    )
                })),
                State::Running(summary) => report.running.push(Running {
                    job: name.clone(),
                    summary,
                }),
                State::Failed {
                    finding,
                    is_provider,
                } => {
                    report.failures_by_hour[clock::local(at).hour() as usize] += 1;
                    let provider =
                        is_provider.then(|| snapshot.provider_of(run).unwrap_or("unknown".into()));
                    provider.iter().for_each(|provider| {
                        by_provider
                            .entry(provider.clone())
                            .or_default()
                            .push((at, name))
                    });
                    if is_latest || is_live {
                        let rerunnable =
                            job.is_some_and(|job| rerun::eligibility(snapshot, job, false).is_ok());
                        report.problems.push(Problem {
                            provider,
                            rerunnable,
                            ..Problem::new(job, id, finding, at)
                        });
                    } else {
                        report.cleared += usize::from(
                            runs[index..]
                                .iter()
                                .any(|later| later.status == "completed"),
                        );
                    }
                }
            }
        }
    }
    for (provider, failures) in by_provider {
        report.waves.extend(waves::find(failures).into_iter().map(
            |waves::Wave {
                 jobs,
                 failures,
                 from,
                 to,
             }| {
                let around =
                    from.0 - time::millis(SLOT_GRACE * 3)..=to.0 + time::millis(SLOT_GRACE * 3);
                let mut meanwhile = script_runs
                    .iter()
                    .filter(|(at, _)| around.contains(at))
                    .peekable();
                let scripts_stayed_green =
                    meanwhile.peek().is_some() && meanwhile.all(|(_, completed)| *completed);
                Wave {
                    provider: provider.clone(),
                    jobs: jobs.into_iter().collect(),
                    failures,
                    from,
                    to,
                    scripts_stayed_green,
                }
            },
        ));
    }
    add_schedule_problems(snapshot, &mut report);
    report
        .problems
        .sort_by_key(|problem| (problem.job_id.is_some(), problem.at));
    report.waves.sort_by_key(|wave| wave.from);
    report.next = next_step(snapshot, &report.problems);
    report
}

fn add_schedule_problems(snapshot: &Snapshot, report: &mut Triage) {
    let active: Vec<_> = snapshot
        .jobs
        .iter()
        .filter(|job| !job.is_paused())
        .collect();
    let mut stalled = |reason, what: &str, age: Duration| {
        let finding = Finding::new(
            reason,
            format!("the scheduler's ticker {what} {} ago", human::duration(age)),
        );
        report.problems.push(Problem::new(
            None,
            SCHEDULER,
            finding,
            snapshot.now - time::millis(age),
        ));
    };
    match ["ticker_heartbeat", "ticker_last_success"].map(|file| snapshot.ticker_age(file)) {
        _ if active.is_empty() => {}
        [Some(age), _] if age > TICKER_STALE => {
            stalled(Reason::Stale, "is stale: it last ran", age)
        }
        [Some(_), Some(age)] if age > TICKER_STALE => {
            stalled(Reason::Stuck, "runs, but its last clean tick was", age)
        }
        [None, _] => report.notes.push(
            "there is no ticker heartbeat, so it is not known whether the scheduler runs".into(),
        ),
        _ => {}
    }
    for job in active {
        let is_running = snapshot.runs_of(&job.id).iter().any(|run| run.is_live());
        let missed = job
            .time("next_run_at")
            .filter(|due| !is_running && snapshot.awake_since(*due) > SLOT_GRACE);
        if job.fields["state"] == "error" {
            report.problems.push(Problem::new(
                Some(job),
                "",
                Finding::new(Reason::Config, "Hermes cannot work out its next run"),
                snapshot.now,
            ));
        } else if let Some(due) = missed {
            report.problems.push(Problem::new(
                Some(job),
                "",
                Finding::new(
                    Reason::Stale,
                    format!("missed its slot, {}", clock::ago(due)),
                ),
                due,
            ));
        }
        report.notes.extend(
            job.fields["last_delivery_error"]
                .as_str()
                .map(|error| format!("{} ran, but was not delivered: {error}", job.name)),
        );
    }
}

fn next_step(snapshot: &Snapshot, problems: &[Problem]) -> Option<Step> {
    let step = |why: &str, command: String| {
        Some(Step {
            why: why.to_owned(),
            command,
        })
    };
    let ours = |words: &[&str]| snapshot.settings.home.command(words);
    let with = |test: fn(&Problem) -> bool| problems.iter().any(test);
    if with(|problem| problem.job == SCHEDULER || problem.reason == Reason::Stale) {
        step(
            "Jobs are not being started. See whether the gateway is running",
            snapshot
                .settings
                .home
                .hermes_command(&["gateway", "status"]),
        )
    } else if with(|problem| problem.rerunnable) {
        let period = time::between(snapshot.since, snapshot.now);
        let since = (period != time::DAY)
            .then(|| format!("--since={}", humantime::format_duration(period)).replace(' ', ""));
        let words: Vec<_> = ["hermes", "rerun"]
            .into_iter()
            .chain(since.as_deref())
            .chain(["--wait", "2h", "--yes"])
            .collect();
        step(
            "Re-run the failed jobs once their provider is well",
            ours(&words),
        )
    } else if with(|problem| {
        problem.reason == Reason::Stuck && problem.summary.starts_with("running")
    }) {
        step(
            "Only a restart frees a stuck run; then re-run it",
            snapshot
                .settings
                .home
                .hermes_command(&["gateway", "restart"]),
        )
    } else if with(|problem| problem.provider.is_some() && !problem.reason.may_clear()) {
        step(
            "Running these again will not help. Find a provider that works, then `hermes migrate`",
            ours(&["hermes", "check", "--probe"]),
        )
    } else if let Some(id) = problems.iter().find_map(|problem| problem.job_id.as_ref()) {
        let folder = snapshot.settings.folder.join("cron/output").join(id);
        step(
            "None of these is to be re-run as it is. Read the latest output",
            model::text::escape::shell_line(["ls", "-t", &folder.to_string_lossy()]),
        )
    } else {
        None
    }
}

impl Triage {
    /// Only these fields quote Hermes. The names, times and reasons are our own data.
    pub fn redacted(mut self, redactor: &Redactor) -> Self {
        let summaries = self.problems.iter_mut().map(|problem| &mut problem.summary);
        for text in summaries.chain(&mut self.notes) {
            *text = redactor.line(text);
        }
        self
    }
}

/// For `preflight`. `None` if Hermes has no such job.
pub fn checklist(snapshot: &Snapshot, name: &str) -> Result<Option<Vec<CheckLine>>> {
    let Some(job) = jobs::matching(&snapshot.jobs, name)? else {
        return Ok(None);
    };
    let state = job.fields["state"].as_str().unwrap_or("scheduled");
    let why_paused = job.fields["paused_reason"]
        .as_str()
        .map(|reason| format!(" ({reason})"))
        .unwrap_or_default();
    let mut lines = vec![CheckLine::check(
        state != "error",
        "Hermes job",
        format!("{} is {state}{why_paused}", job.id),
    )];
    if let Some(script) = job.fields["script"].as_str() {
        let path = snapshot.settings.folder.join("scripts").join(script);
        lines.push(CheckLine::check(
            path.is_file(),
            "script exists",
            path.display().to_string(),
        ));
    }
    let runs = snapshot.runs_of(&job.id);
    let when = |run: &Execution| clock::ago(run.finished.unwrap_or(run.started));
    let stuck = runs
        .iter()
        .enumerate()
        .filter(|(index, run)| {
            run.is_unfinished() && (index + 1 == runs.len() || run.owner_is_alive())
        })
        .find_map(|(_, run)| {
            if let State::Failed { finding, .. } = snapshot.recorded_state(run) {
                Some(format!("{}: {}", finding.reason, finding.summary))
            } else {
                None
            }
        });
    lines.push(CheckLine::check(
        stuck.is_none(),
        "no Hermes run is stuck",
        stuck.unwrap_or_default(),
    ));
    // The last result is why the job was paused, so it informs and does not forbid.
    let mut ended = runs
        .iter()
        .rev()
        .filter(|run| !run.is_unfinished())
        .take(5)
        .map(|run| (run, snapshot.state(run)))
        .peekable();
    lines.extend(
        ended
            .next_if(|(_, state)| matches!(state, State::Completed))
            .map(|(run, _)| CheckLine::note("last Hermes run", format!("completed {}", when(run)))),
    );
    lines.extend(ended.filter_map(|(run, state)| match state {
        State::Failed { finding, .. } => Some(CheckLine::note(
            "Hermes run failed",
            format!("{}: {}: {}", when(run), finding.reason, finding.summary),
        )),
        _ => None,
    }));
    Ok(Some(lines))
}
