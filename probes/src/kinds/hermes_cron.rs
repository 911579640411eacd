//! The `hermes-cron` kind judges the cron jobs of a Hermes home. `triage`, `heal` and `preflight` use the same task.

use std::collections::BTreeMap;
use std::time::Duration;

use hermes::heal::{self, Repeat, Survey};
use hermes::triage::{self, Triage};
use hermes::{Home, JobRules, Snapshot};
use model::finding::{Failure, Finding};
use model::kind::Kind;
use model::limits::Limits;
use model::phase::Phase;
use model::reason::Reason;
use model::recipe::{Fact, Recipe};
use model::redact::Redactor;
use model::text::human;
use model::time::DAY;
use model::values::Limit;
use model::watch::Source;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::kind::{KindRules, ProbeKind, USUAL_TIMEOUT};

use crate::reporter::{Reporter, Update};
use crate::resolve::{Resolver, aim_at_place};
use crate::shared_settings::SharedSettings;
use crate::task::{Briefing, Needs, Task, TaskRunner};
use crate::work::Work;

/// A question that is no probe's run gets this long.
pub const READ_LIMIT: Duration = Duration::from_mins(1);
/// A record lists this many problems.
const MOST_RECORDED: usize = 20;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HermesCron {
    /// How far back to look (default "24h").
    pub since: Option<Limit>,
}

impl ProbeKind for HermesCron {
    const RULES: KindRules = KindRules::of(Kind::HERMES_CRON).settled();
    const TASK: Option<TaskRunner> = Some(TaskRunner::of::<Inquiry>());
    const BUILT_IN_PROBE: Option<&'static str> = Some("hermes-cron");

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        let period = self.since.map_or(DAY, |since| since.0);
        let limits = resolver.limits(Limits::once(USUAL_TIMEOUT), shared);
        let mut recipe = Recipe::new(Ok(Question::Verdict { period }.work(resolver)), limits);
        if let Ok(folder) = resolver.hermes.folder() {
            recipe.aim = Some(aim_at_place(&folder.to_string_lossy(), Source::Caller));
        }
        recipe
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    /// The answer is the probe's own finding.
    Verdict { period: Duration },
    /// The answer is a [`Triage`].
    Triage { period: Duration },
    /// The answer is a job's checklist, or null if Hermes has no such job.
    Preflight { job: String },
    /// The answer is a [`Survey`].
    Survey { period: Duration },
    /// This one writes, and the answer lists the jobs that it has made due.
    Queue { repeats: Vec<Repeat> },
}

/// This puts questions to one home. A file or a lock there may block, so each goes to a supervised task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inquirer {
    home: Home,
    rules: BTreeMap<String, JobRules>,
}

impl Inquirer {
    pub fn new(resolver: &mut Resolver) -> Self {
        resolver.note_hermes_secrets();
        Self {
            home: resolver.hermes.clone(),
            rules: resolver.job_rules().clone(),
        }
    }

    pub fn work_for(&self, question: Question) -> Work {
        Work::built_in(Inquiry {
            inquirer: self.clone(),
            question,
        })
    }
}

impl Question {
    pub fn work(self, resolver: &mut Resolver) -> Work {
        Inquirer::new(resolver).work_for(self)
    }

    fn period(&self) -> Duration {
        match self {
            Self::Verdict { period } | Self::Triage { period } | Self::Survey { period } => *period,
            Self::Preflight { .. } | Self::Queue { .. } => DAY,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Inquiry {
    inquirer: Inquirer,
    question: Question,
}

impl Task for Inquiry {
    const NAME: &'static str = "hermes-cron";
    // The answer is read back as data, so what it quotes from Hermes is redacted here.
    const NEEDS: Needs = Needs {
        sleep_log: true,
        redactor: true,
    };

    #[expect(
        clippy::unused_async_trait_impl,
        reason = "it only reads files, in a process of its own"
    )]
    async fn run(self, briefing: &Briefing, reporter: &Reporter) -> Result<Finding, Failure> {
        reporter.phase(Phase::ReadingHermesHome);
        let Inquirer { home, rules } = &self.inquirer;
        let take_snapshot = || {
            Snapshot::take(
                home,
                self.question.period(),
                rules.clone(),
                briefing.sleep_log.clone(),
            )
        };
        let snapshot = || take_snapshot().map_err(hermes::Error::into_failure);
        let redactor = &briefing.redactor;
        let answer = match &self.question {
            Question::Verdict { .. } => {
                return Ok(verdict(
                    &triage::report(&snapshot()?).redacted(redactor),
                    reporter,
                ));
            }
            Question::Triage { .. } => json!(triage::report(&snapshot()?).redacted(redactor)),
            Question::Preflight { job } => checklist(&snapshot()?, job, redactor)?,
            Question::Survey { .. } => json!(Survey::of(&snapshot()?, redactor)),
            Question::Queue { repeats } => json!(
                heal::queue(home, take_snapshot, repeats).map_err(hermes::Error::into_failure)?
            ),
        };
        reporter.queue(Update::Answer(answer));
        Ok(Finding::new(Reason::Ok, "read"))
    }

    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        let folder = self
            .inquirer
            .home
            .folder()
            .map_err(|error| Failure::config(error.to_string()))?;
        Ok(vec![("home", folder.display().to_string())])
    }
}

fn checklist(snapshot: &Snapshot, job: &str, redactor: &Redactor) -> Result<Value, Failure> {
    let mut checklist = triage::checklist(snapshot, job).map_err(hermes::Error::into_failure)?;
    for line in checklist
        .iter_mut()
        .flat_map(|checklist| &mut checklist.lines)
    {
        line.detail = redactor.line(&line.detail);
    }
    Ok(json!(checklist))
}

fn verdict(triage: &Triage, reporter: &Reporter) -> Finding {
    let recorded: Vec<_> = triage.problems.iter().take(MOST_RECORDED).collect();
    reporter.metric("problems", triage.problems.len());
    reporter.metric("waves", triage.waves.len());
    reporter.evidence("problems", json!(recorded));
    if triage.problems.is_empty() {
        all_is_well(triage)
    } else {
        list_problems(triage)
    }
}

fn all_is_well(triage: &Triage) -> Finding {
    let runs = human::plural(triage.runs, "run");
    let jobs = human::plural(triage.jobs, "job");
    let mut finding = Finding::new(Reason::Ok, format!("no problems in {runs} of {jobs}"));
    for note in &triage.notes {
        finding.append(note);
    }
    finding
}

fn list_problems(triage: &Triage) -> Finding {
    // A job's bad set-up is a failure of the job, and not of this probe.
    let mut reasons = triage.problems.iter().map(|problem| problem.reason);
    let reason = reasons
        .find(|reason| reason.failed())
        .unwrap_or(Reason::ExitCode);
    let count = human::plural(triage.problems.len(), "problem");
    let wave = match triage.waves.last() {
        Some(wave) => format!(" after a wave on {}", wave.provider),
        None => String::new(),
    };
    let listed: Vec<_> = triage
        .problems
        .iter()
        .map(|problem| format!("{} ({})", problem.job, problem.reason))
        .collect();
    let mut finding = Finding::new(reason, format!("{count}{wave}: {}", listed.join(", ")));
    finding.advice = triage
        .next
        .as_ref()
        .map(|step| format!("{}: {}", step.why, step.command));
    finding
}
