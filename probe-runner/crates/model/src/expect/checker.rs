//! The checker searches output as it arrives, and forgets what it has searched.

use super::conditions::Expect;
use super::search::{Goal, Search};
use super::window::Window;
use crate::finding::Finding;
use crate::reason::Reason;

/// A stream is searched whenever this much of it has gathered.
pub(super) const FULL_WINDOW: usize = 512 << 10;
/// A match is found wherever it lies as long as it is no longer than this.
pub(super) const LONGEST_MATCH: usize = 64 << 10;
/// This much is kept before a window, so that `^` and `\b` see the character in front.
const LOOK_BEHIND: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub struct Checker {
    searches: Vec<Search>,
    stdout: Progress,
    stderr: Progress,
    last_fed: Option<Stream>,
    /// This goes up whenever the other stream takes its turn.
    burst: u64,
}

impl Checker {
    pub fn new(expect: Expect) -> Self {
        let mut searches = Vec::new();
        for pattern in expect.matches.0 {
            searches.push(Search::new(pattern, Goal::Present));
        }
        for pattern in expect.not_matches.0 {
            searches.push(Search::new(pattern, Goal::Absent));
        }
        for minimum in expect.min.0 {
            searches.push(Search::new(minimum.pattern, Goal::AtLeast(minimum.least)));
        }
        Self {
            stdout: Progress::of(&searches),
            stderr: Progress::of(&searches),
            searches,
            last_fed: None,
            burst: 0,
        }
    }

    pub fn feed(&mut self, stream: Stream, bytes: &[u8]) {
        if self.searches.is_empty() {
            return;
        }
        if self.last_fed != Some(stream) {
            self.last_fed = Some(stream);
            self.burst += 1;
        }
        let progress = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        progress.window.push(bytes, self.burst);
        let length = progress.window.bytes().len();
        if length >= FULL_WINDOW {
            let settled = length - LONGEST_MATCH;
            progress.scan(&mut self.searches, settled);
            progress.move_on_to(settled);
        }
    }

    /// Says what did not hold, if anything.
    pub fn finish(mut self) -> Option<Finding> {
        self.stdout.scan(&mut self.searches, usize::MAX);
        // An unused stderr is not an empty line for `^$` to match.
        if !self.stderr.window.bytes().is_empty() {
            self.stderr.scan(&mut self.searches, usize::MAX);
        }
        let shortfalls: Vec<_> = self.searches.iter().filter_map(Search::shortfall).collect();
        if shortfalls.is_empty() {
            return None;
        }
        Some(Finding::new(Reason::Expectation, shortfalls.join("; ")))
    }
}

impl Expect {
    /// Checks text that is already whole.
    pub fn check_text(&self, text: &[u8]) -> Option<Finding> {
        let mut checker = Checker::new(self.clone());
        checker.feed(Stream::Stdout, text);
        checker.finish()
    }
}

/// This is how far the searches have got in one stream.
struct Progress {
    window: Window,
    /// Each search goes on from its own position in the window.
    positions: Vec<usize>,
}

impl Progress {
    fn of(searches: &[Search]) -> Self {
        Self {
            window: Window::default(),
            positions: vec![0; searches.len()],
        }
    }

    fn scan(&mut self, searches: &mut [Search], settled: usize) {
        for (search, position) in searches.iter_mut().zip(&mut self.positions) {
            *position = search.scan(&self.window, *position, settled);
        }
    }

    /// Forgets what lies before `settled`.
    fn move_on_to(&mut self, settled: usize) {
        let dropped = settled - LOOK_BEHIND;
        self.window.drop_first(dropped);
        for position in &mut self.positions {
            *position = settled.max(*position) - dropped;
        }
    }
}
