//! The `heartbeat` probe: three signals tell a healthy job from a stuck one and a dead one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use model::finding::{Failure, Finding};
use model::phase::Phase;
use model::reason::Reason;
use model::sleep_log::SleepLog;
use model::text::human;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warden::files;

use super::output;
use super::process::Liveness;
use super::time::{self, LONGEST_LEAD};
use crate::reporter::Reporter;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeFrom {
    #[default]
    Content,
    Mtime,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub file: PathBuf,
    pub max_age: Duration,
    pub time_from: TimeFrom,
    /// A glob.
    pub output: Option<String>,
    pub output_max_age: Option<Duration>,
    pub sleep_log: SleepLog,
}

/// `process` is the third signal, where one is configured.
pub fn run(
    spec: &Spec,
    process: Option<Result<Liveness, Failure>>,
    reporter: &Reporter,
) -> Result<Finding, Failure> {
    reporter.phase(Phase::ReadingHeartbeat);
    let beat = last_beat(spec)?.map(|time| Age::of(time, spec));
    let fresh = beat.is_some_and(|age| age.awake <= spec.max_age);
    let mut evidence = vec![match beat {
        Some(age) => format!("heartbeat {age}, limit {}", human::duration(spec.max_age)),
        None => format!("no heartbeat at {}", spec.file.display()),
    }];
    beat.inspect(|age| reporter.metric("heartbeat_age_ms", age.awake.as_millis() as u64));
    reporter.evidence("heartbeat", evidence[0].as_str());

    let mut moving = false;
    if let Some(pattern) = &spec.output {
        reporter.phase(Phase::LookingAtOutput);
        let survey = output::survey(pattern, &spec.file)?;
        let newest = survey.newest.as_ref();
        let age = newest.map(|(time, _)| Age::of(*time, spec));
        moving = age.is_some_and(|age| age.awake <= spec.output_max_age.unwrap_or(spec.max_age));
        reporter.metric("output_files", survey.count);
        let state = if moving { "moving" } else { "frozen" };
        let text = newest.zip(age).map_or(
            format!("no output matches {pattern}"),
            |((_, path), age)| {
                format!(
                    "output {state}, newest of {} is {}, {age}",
                    human::plural(survey.count, "file"),
                    path.file_name().unwrap_or_default().display()
                )
            },
        );
        reporter.evidence("output", evidence.push_mut(text).as_str());
        // What could not be read matters only if the verdict would rest on it.
        let rests_on_output = !moving && (!fresh || spec.output_max_age.is_some());
        if rests_on_output && let Some(obstacle) = survey.obstacle()? {
            return Err(obstacle.preceded_by(&format!("{}; ", evidence[0])));
        }
    }
    let process = match process.transpose() {
        Err(obstacle) if obstacle.reason == Reason::ProbeError && (fresh || moving) => None,
        Err(obstacle) => return Err(obstacle.preceded_by(&format!("{}; ", evidence[0]))),
        Ok(process) => process,
    };
    if let Some(process) = &process {
        reporter.evidence(
            "process",
            evidence.push_mut(process.evidence.clone()).as_str(),
        );
    }
    let reason = match process.map(|process| process.alive) {
        _ if fresh && spec.output_max_age.is_some() && !moving => Reason::Empty,
        _ if fresh || moving => Reason::Ok,
        Some(true) => Reason::Stuck,
        Some(false) => Reason::Zombie,
        None => Reason::Stale,
    };
    let finding = Finding::new(reason, evidence.join("; "));
    Ok(if moving && !fresh {
        finding.advise("It is working but not updating its heartbeat.")
    } else {
        finding
    })
}

/// `pattern` relative to a folder whose own name is not a pattern.
pub fn pattern_under(folder: &Path, pattern: &Path) -> String {
    Path::new(&glob::Pattern::escape(&folder.to_string_lossy()))
        .join(pattern)
        .to_string_lossy()
        .into_owned()
}

#[derive(Clone, Copy)]
struct Age {
    awake: Duration,
    asleep: Duration,
}

impl Age {
    fn of(time: Timestamp, spec: &Spec) -> Self {
        let whole = Duration::try_from(Timestamp::now().duration_since(time)).unwrap_or_default();
        let asleep = spec
            .sleep_log
            .asleep_since(time.as_millisecond())
            .min(whole);
        Self {
            awake: whole - asleep,
            asleep,
        }
    }
}

impl std::fmt::Display for Age {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} old", human::duration(self.awake))?;
        if self.asleep.is_zero() {
            Ok(())
        } else {
            write!(
                formatter,
                " (not counting {} asleep)",
                human::duration(self.asleep)
            )
        }
    }
}

fn last_beat(spec: &Spec) -> Result<Option<Timestamp>, Failure> {
    let bad = |cause: String| {
        Failure::config(format!(
            "cannot read a time from {}: {cause}",
            spec.file.display()
        ))
        .advise("Write the heartbeat with `date +%s`, or set time_from = \"mtime\".")
    };
    let modified = match spec
        .file
        .metadata()
        .and_then(|metadata| metadata.modified())
    {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        modified => Timestamp::try_from(modified.map_err(|error| bad(error.to_string()))?)
            .map_err(|error| bad(error.to_string()))?,
    };
    let text = match spec.time_from {
        TimeFrom::Content => {
            files::read_text(&spec.file, files::MIB).map_err(|error| bad(error.to_string()))?
        }
        TimeFrom::Mtime => String::new(),
    };
    let last_line = text.lines().map(str::trim).rfind(|line| !line.is_empty());
    let time = last_line
        .map_or(Ok(modified), |line| {
            time::parse(line, &TimeZone::system(), modified)
        })
        .map_err(bad)?;
    match Duration::try_from(time.duration_since(Timestamp::now())) {
        Ok(lead) if lead > LONGEST_LEAD => Err(bad(format!(
            "it is {} in the future; is it in another zone?",
            human::duration(lead)
        ))),
        _ => Ok(Some(time)),
    }
}
