//! The `heartbeat` probe gathers three signals: the job's heartbeat, its output and its process.

use std::path::PathBuf;
use std::time::Duration;

use model::finding::{Failure, Finding};
use model::phase::Phase;
use model::reason::Reason;
use model::sleep_log::SleepLog;
use model::text::human;
use serde::{Deserialize, Serialize};

use super::age::Age;
use super::beat::last_beat;
use super::output::Survey;
use super::process::Liveness;
use super::verdict::{self, Beat, Output, Process};
use crate::reporter::Reporter;

pub use super::beat::TimeFrom;
pub use super::output::pattern_under;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub file: PathBuf,
    pub max_age: Duration,
    pub time_from: TimeFrom,
    /// This is a glob.
    pub output: Option<String>,
    pub output_max_age: Option<Duration>,
}

/// `process` is the third signal, where one is configured.
pub fn run(
    spec: &Spec,
    process: Option<Result<Liveness, Failure>>,
    sleep_log: &SleepLog,
    reporter: &Reporter,
) -> Result<Finding, Failure> {
    let mut inspection = Inspection {
        spec,
        sleep_log,
        reporter,
        clauses: Vec::new(),
    };
    let beat = inspection.read_beat()?;
    let output = inspection.look_at_output(beat)?;
    let process = inspection.weigh_process(process, beat, output)?;

    let reason = verdict::reason(beat, output, process);
    let finding = Finding::new(reason, inspection.clauses.join("; "));
    if beat == Beat::OldOrMissing && output == Output::Moving {
        return Ok(finding.advise("It is working but not updating its heartbeat."));
    }
    Ok(finding)
}

struct Inspection<'a> {
    spec: &'a Spec,
    sleep_log: &'a SleepLog,
    reporter: &'a Reporter,
    /// Each signal adds a clause to the summary. The heartbeat's comes first.
    clauses: Vec<String>,
}

impl Inspection<'_> {
    fn read_beat(&mut self) -> Result<Beat, Failure> {
        let spec = self.spec;
        self.reporter.phase(Phase::ReadingHeartbeat);
        let Some(time) = last_beat(&spec.file, spec.time_from)? else {
            self.note(
                "heartbeat",
                format!("no heartbeat at {}", spec.file.display()),
            );
            return Ok(Beat::OldOrMissing);
        };
        let age = Age::of(time, self.sleep_log);
        self.reporter
            .metric("heartbeat_age_ms", age.awake.as_millis() as u64);
        let limit = human::duration(spec.max_age);
        self.note("heartbeat", format!("heartbeat {age}, limit {limit}"));
        if age.awake <= spec.max_age {
            Ok(Beat::Fresh)
        } else {
            Ok(Beat::OldOrMissing)
        }
    }

    fn look_at_output(&mut self, beat: Beat) -> Result<Output, Failure> {
        let Some(pattern) = &self.spec.output else {
            return Ok(self.unmoving_output());
        };
        self.reporter.phase(Phase::LookingAtOutput);
        let survey = Survey::of(pattern, &self.spec.file)?;
        self.reporter.metric("output_files", survey.count);
        let output = self.weigh_survey(&survey, pattern);
        if verdict::rests_on_output(beat, output)
            && let Some(obstacle) = survey.obstacle()?
        {
            return Err(self.could_not_tell(obstacle));
        }
        Ok(output)
    }

    fn weigh_survey(&mut self, survey: &Survey, pattern: &str) -> Output {
        let Some(newest) = &survey.newest else {
            self.note("output", format!("no output matches {pattern}"));
            return self.unmoving_output();
        };
        let age = Age::of(newest.modified, self.sleep_log);
        let limit = self.spec.output_max_age.unwrap_or(self.spec.max_age);
        let files = human::plural(survey.count, "file");
        let name = newest.path.file_name().unwrap_or_default().display();
        let detail = format!("newest of {files} is {name}, {age}");
        if age.awake <= limit {
            self.note("output", format!("output moving, {detail}"));
            Output::Moving
        } else {
            self.note("output", format!("output frozen, {detail}"));
            self.unmoving_output()
        }
    }

    fn unmoving_output(&self) -> Output {
        match self.spec.output_max_age {
            Some(_) => Output::Overdue,
            None => Output::Still,
        }
    }

    fn weigh_process(
        &mut self,
        process: Option<Result<Liveness, Failure>>,
        beat: Beat,
        output: Output,
    ) -> Result<Process, Failure> {
        let liveness = match process {
            None => return Ok(Process::Unknown),
            Some(Ok(liveness)) => liveness,
            Some(Err(obstacle)) => {
                // A mistake in the configuration is told whatever the verdict, and a hidden process only if it matters.
                let is_hidden = obstacle.reason == Reason::ProbeError;
                if is_hidden && !verdict::rests_on_process(beat, output) {
                    return Ok(Process::Unknown);
                }
                return Err(self.could_not_tell(obstacle));
            }
        };
        self.note("process", liveness.evidence);
        if liveness.alive {
            Ok(Process::Alive)
        } else {
            Ok(Process::Gone)
        }
    }

    fn note(&mut self, signal: &str, clause: String) {
        self.reporter.evidence(signal, clause.as_str());
        self.clauses.push(clause);
    }

    fn could_not_tell(&self, obstacle: Failure) -> Failure {
        let heartbeat = &self.clauses[0];
        obstacle.preceded_by(&format!("{heartbeat}; "))
    }
}
