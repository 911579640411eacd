//! Each queued job is followed to the end of its new run.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use hermes::Snapshot;
use hermes::rerun::{Queued, RerunProgress};
use model::finding::Finding;
use model::reason::Reason;
use model::text::errors::with_causes;

use super::steps::{Narrator, Step};
use crate::session::Session;
use crate::workflows::hermes::home_reader::HomeReader;

/// Hermes's scheduler looks once a minute, so this gives it three chances.
const LONGEST_PICKUP: Duration = Duration::from_mins(3);
/// Hermes may be in the middle of a write, so only a lasting failure to read its home matters.
const LONGEST_UNREADABLE: Duration = Duration::from_mins(3);
const PAUSE_BETWEEN_READINGS: Duration = Duration::from_millis(500);

enum JobState {
    Pending,
    Running,
    /// It has ended, or we follow it no further.
    Over(Finding),
}

/// This is one reading of the home, and how long we have been at it.
struct Reading {
    snapshot: Result<Snapshot, hermes::Error>,
    since_queueing: Duration,
    since_last_snapshot: Duration,
    is_interrupted: bool,
}

pub async fn follow(
    session: &Session<'_>,
    reader: &mut HomeReader<'_>,
    mut unfinished: Vec<Queued>,
    narrator: &mut Narrator<'_>,
) {
    let queued_at = Instant::now();
    let mut last_snapshot_at = queued_at;
    let mut seen_running = HashSet::new();
    while !unfinished.is_empty() {
        session.pause(PAUSE_BETWEEN_READINGS).await;
        let snapshot = reader.read();
        if snapshot.is_ok() {
            last_snapshot_at = Instant::now();
        }
        let reading = Reading {
            snapshot,
            since_queueing: queued_at.elapsed(),
            since_last_snapshot: last_snapshot_at.elapsed(),
            is_interrupted: session.is_interrupted(),
        };
        for queued in std::mem::take(&mut unfinished) {
            match reading.state_of(&queued) {
                JobState::Over(finding) => narrator.ended(&queued.job, &finding),
                JobState::Pending => unfinished.push(queued),
                JobState::Running => {
                    let is_news = seen_running.insert(queued.job.id.clone());
                    if is_news {
                        narrator.tell(Step::Running(&queued.job));
                    }
                    unfinished.push(queued);
                }
            }
        }
    }
}

impl Reading {
    fn state_of(&self, queued: &Queued) -> JobState {
        let snapshot = self.snapshot.as_ref();
        let progress = snapshot.map(|snapshot| queued.progress(snapshot));
        let has_ended = matches!(progress, Ok(RerunProgress::Ended(_)));
        if self.is_interrupted && !has_ended {
            let summary = "we stopped watching; Hermes will still run it";
            return JobState::Over(Finding::new(Reason::Interrupted, summary));
        }
        match progress {
            Ok(RerunProgress::Ended(finding) | RerunProgress::UnknownStatus(finding)) => {
                JobState::Over(finding)
            }
            Ok(RerunProgress::Running) => JobState::Running,
            Ok(RerunProgress::NotPickedUp) if self.since_queueing > LONGEST_PICKUP => {
                let summary = "the scheduler has not picked it up; it stays due";
                JobState::Over(Finding::new(Reason::Stale, summary))
            }
            Err(error) if self.since_last_snapshot > LONGEST_UNREADABLE => {
                JobState::Over(Finding::new(Reason::Config, with_causes(error)))
            }
            Ok(RerunProgress::NotPickedUp) | Err(_) => JobState::Pending,
        }
    }
}
