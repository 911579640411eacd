//! On a terminal, one live line shows what each running probe is waiting for.

use std::collections::BTreeMap;
use std::io::{Write, stderr};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use engine::events::{Event, Observer};
use model::kind::Kind;
use model::phase::Phase;
use model::record::{Record, Role};
use model::text::escape::plain;

use super::terminal::understands_escapes;

const REDRAW: Duration = Duration::from_millis(250);
const WIPE: &str = "\r\x1b[K";
const STOP_WRAPPING: &str = "\x1b[?7l";
const START_WRAPPING: &str = "\x1b[?7h";

pub struct ProgressLine {
    line: Arc<Mutex<Line>>,
    /// The thread that draws is started by the first run, since the wardens must be forked before it.
    drawing: Once,
}

#[derive(Default)]
struct Line {
    /// Each is under its run's id, so they are in the order in which they started.
    activities: BTreeMap<String, Activity>,
    is_drawn: bool,
}

struct Activity {
    name: String,
    since: Instant,
    phase: Phase,
}

impl ProgressLine {
    pub fn on_terminal() -> Option<Self> {
        understands_escapes(&stderr()).then(|| Self {
            line: Arc::default(),
            drawing: Once::new(),
        })
    }

    fn start_drawing(&self) {
        let line = Arc::clone(&self.line);
        let draw = move || loop {
            std::thread::sleep(REDRAW);
            lock(&line).draw();
        };
        // With no thread to spare, the runs go on unseen.
        let _ = std::thread::Builder::new().spawn(draw);
    }
}

impl Observer for ProgressLine {
    fn observe(&self, event: Event) {
        match event {
            // A job has the terminal to itself.
            Event::Started { run } if run.kind != Kind::JOB => {
                lock(&self.line).add(run);
                self.drawing.call_once(|| self.start_drawing());
            }
            Event::AttemptStarting { run } if is_main_attempt(run) => {
                lock(&self.line).set_phase(run, Phase::Running);
            }
            Event::Phase { run, phase } => lock(&self.line).set_phase(run, phase.clone()),
            Event::Retrying { run, .. } => lock(&self.line).set_phase(run, Phase::WaitingToRetry),
            Event::Finished { run } => lock(&self.line).remove(run),
            _ => {}
        }
    }
}

fn is_main_attempt(run: &Record) -> bool {
    run.attempts
        .last()
        .is_some_and(|attempt| attempt.role == Role::Main)
}

fn lock(line: &Mutex<Line>) -> MutexGuard<'_, Line> {
    line.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Line {
    fn add(&mut self, run: &Record) {
        let activity = Activity {
            name: run.probe.clone(),
            since: Instant::now(),
            phase: Phase::Running,
        };
        self.activities.insert(run.id.clone(), activity);
    }

    fn set_phase(&mut self, run: &Record, phase: Phase) {
        if let Some(activity) = self.activities.get_mut(&run.id) {
            activity.phase = phase;
        }
    }

    /// The line is wiped, since the run's result is about to be printed in its place.
    fn remove(&mut self, run: &Record) {
        self.activities.remove(&run.id);
        if self.is_drawn {
            let _ = stderr().write_all(WIPE.as_bytes());
            self.is_drawn = false;
        }
    }

    /// Wrapping is off meanwhile, so that a long line is cut by the terminal and can be wiped.
    fn draw(&mut self) {
        if self.activities.is_empty() {
            return;
        }
        let described: Vec<_> = self.activities.values().map(Activity::describe).collect();
        let text = plain(&described.join(" | "));
        let _ =
            stderr().write_all(format!("{WIPE}{STOP_WRAPPING}{text}{START_WRAPPING}").as_bytes());
        self.is_drawn = true;
    }
}

impl Activity {
    fn describe(&self) -> String {
        format!(
            "{} {}s: {}",
            self.name,
            self.since.elapsed().as_secs(),
            self.phase
        )
    }
}
