//! A job's lines are divided among its runs, and each run's are summed up.

use std::collections::HashMap;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use model::time::Millis;

use super::line::{Callee, Event, Line};
use crate::ledger::{ClockFaceTimes, Execution};

/// Time zones differ by multiples of this.
const ZONE_STEP: Millis = 15 * 60_000;
/// An agent logs its first line within this of the start of its session.
const LONGEST_START: Millis = 2 * 60_000;
/// A session's name gives only whole seconds.
const SESSION_ROUNDING: SignedDuration = SignedDuration::from_secs(1);

#[derive(Debug, Default)]
pub struct RunLog {
    pub has_beginning: bool,
    /// A turn began, a model answered or a tool ran at this time.
    pub last_progress: Option<Millis>,
    pub answered_calls: usize,
    pub tool_calls: usize,
    pub attempts_since_progress: usize,
    pub failed_calls_since_progress: usize,
    /// The last progress leaves the next word to the model, and not to a tool.
    pub is_models_turn: bool,
    /// This is where the run's own calls went, before any fallback.
    pub callee: Callee,
    pub fallbacks: Vec<Callee>,
    pub own_use: ModelUse,
    pub fallback_use: ModelUse,
    pub hit_iteration_limit: bool,
    /// Hermes logs no answer that has no usage. Such an answer shows in a tool that ran between two calls.
    pub unlogged_answers: usize,
    pub last_call: Option<Call>,
}

/// Neither an answer nor a failure has been logged for this call.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    logged_at: Millis,
    pub has_ended: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ModelUse {
    pub calls: usize,
    pub prompt_tokens: u64,
    pub output_tokens: u64,
}

/// `runs` are those of one job, oldest first. The key is a run's id, and a run that logged nothing has no entry.
pub fn by_run(
    runs: &[Execution],
    lines: Vec<Line>,
    unowned_tools: &[Millis],
) -> HashMap<String, RunLog> {
    let mut logs = HashMap::<String, RunLog>::new();
    let mut sessions = HashMap::new();
    for line in lines {
        let place_of = |session| {
            *sessions
                .entry(session)
                .or_insert_with(|| Place::by_session(runs, session, line.at))
        };
        let place = line
            .session
            .and_then(place_of)
            .or_else(|| Place::by_time(runs, line.at));
        if let Some(Place { run, zone_shift }) = place {
            let log = logs.entry(run.id.clone()).or_default();
            log.follow_calls(&line, unowned_tools);
            log.add(line.event, line.at - zone_shift);
        }
    }
    logs
}

/// A line belongs to this run, and its time seems this far ahead.
#[derive(Clone, Copy)]
struct Place<'a> {
    run: &'a Execution,
    zone_shift: Millis,
}

impl<'a> Place<'a> {
    /// A session is named by the same clock as the ledger's, so it finds its run even if the log is in another zone, as a
    /// container's is.
    fn by_session(runs: &'a [Execution], session: DateTime, first_logged: Millis) -> Option<Self> {
        let has_begun =
            |times: ClockFaceTimes| times.started.duration_since(session) <= SESSION_ROUNDING;
        let run = runs
            .iter()
            .rfind(|run| run.on_clock.is_some_and(has_begun))?;
        let times = run.on_clock?;
        if times.finished.is_some_and(|finished| finished < session) {
            return None;
        }
        let began =
            run.started + i64::try_from(session.duration_since(times.started).as_millis()).ok()?;
        Some(Self {
            run,
            zone_shift: zone_shift(first_logged - began),
        })
    }

    fn by_time(runs: &'a [Execution], moment: Millis) -> Option<Self> {
        let begun = runs.partition_point(|run| run.started <= moment);
        let run = runs[..begun]
            .iter()
            .rfind(|run| run.finished.is_none_or(|finished| moment <= finished))?;
        Some(Self { run, zone_shift: 0 })
    }
}

/// `delay` is how long after its session began the first line seems to be. One that no zone explains is simply late.
fn zone_shift(delay: Millis) -> Millis {
    let nearest = (delay + ZONE_STEP / 2).div_euclid(ZONE_STEP) * ZONE_STEP;
    if (delay - nearest).abs() <= LONGEST_START {
        nearest
    } else {
        0
    }
}

impl RunLog {
    /// Says whether the run has had to try again since its last progress.
    pub fn is_retrying(&self) -> bool {
        self.failed_calls_since_progress > 0 || self.attempts_since_progress > 1
    }

    fn follow_calls(&mut self, line: &Line, unowned_tools: &[Millis]) {
        match line.event {
            Event::Asked(_) => {
                let next = Call {
                    logged_at: line.at,
                    has_ended: false,
                };
                if let Some(earlier) = self.last_call.replace(next) {
                    let first_since = unowned_tools.partition_point(|at| *at < earlier.logged_at);
                    let has_tool_between = unowned_tools
                        .get(first_since)
                        .is_some_and(|at| *at <= line.at);
                    self.unlogged_answers += usize::from(has_tool_between);
                }
            }
            Event::CallEnded => {
                self.last_call = self.last_call.map(|call| Call {
                    has_ended: true,
                    ..call
                });
            }
            Event::Answered { .. } | Event::CallFailed(_) => self.last_call = None,
            _ => {}
        }
    }

    fn add(&mut self, event: Event, at: Millis) {
        match event {
            Event::RunBegan => self.has_beginning = true,
            Event::TurnBegan(callee) => {
                self.has_beginning = true;
                self.note_callee(callee);
                self.note_progress(at);
                self.is_models_turn = true;
            }
            Event::Answered {
                callee,
                prompt_tokens,
                output_tokens,
            } => {
                self.note_callee(callee);
                self.note_progress(at);
                self.note_answer(prompt_tokens, output_tokens);
                self.is_models_turn = false;
            }
            Event::ToolRan => {
                self.tool_calls += 1;
                self.note_progress(at);
                self.is_models_turn = true;
            }
            Event::CallFailed(callee) => {
                self.note_callee(callee);
                self.failed_calls_since_progress += 1;
            }
            Event::Asked(callee) => {
                self.note_callee(callee);
                self.attempts_since_progress += 1;
            }
            Event::FellBack(callee) => self.fallbacks.push(callee),
            Event::HitIterationLimit => self.hit_iteration_limit = true,
            Event::CallEnded | Event::Other => {}
        }
    }

    fn note_progress(&mut self, at: Millis) {
        self.last_progress = Some(at);
        self.attempts_since_progress = 0;
        self.failed_calls_since_progress = 0;
    }

    fn note_answer(&mut self, prompt_tokens: u64, output_tokens: u64) {
        self.answered_calls += 1;
        let used = if self.fallbacks.is_empty() {
            &mut self.own_use
        } else {
            &mut self.fallback_use
        };
        used.calls += 1;
        used.prompt_tokens = used.prompt_tokens.saturating_add(prompt_tokens);
        used.output_tokens = used.output_tokens.saturating_add(output_tokens);
    }

    fn note_callee(&mut self, named: Callee) {
        if self.fallbacks.is_empty() {
            let known = std::mem::take(&mut self.callee);
            self.callee = Callee {
                provider: known.provider.or(named.provider),
                model: known.model.or(named.model),
                base_url: known.base_url.or(named.base_url),
            };
        }
    }
}
