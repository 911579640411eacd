//! A search follows one pattern through both streams.

use regex::bytes::{Match, Regex};

use super::pattern::Pattern;
use super::window::Window;
use crate::text::parse;

#[derive(Clone, Copy)]
pub enum Goal {
    Present,
    Absent,
    /// The last match must capture at least this number.
    AtLeast(f64),
}

pub struct Search {
    regex: Regex,
    goal: Goal,
    latest: Option<Sighting>,
}

struct Sighting {
    burst: u64,
    first_group: Vec<u8>,
}

impl Search {
    pub fn new(pattern: Pattern, goal: Goal) -> Self {
        Self {
            regex: pattern.0,
            goal,
            latest: None,
        }
    }

    /// Notes the matches that start from `from` and before `settled`, since later ones may still grow.
    /// Returns where the search goes on.
    pub fn scan(&mut self, window: &Window, from: usize, settled: usize) -> usize {
        let needs_last_match = matches!(self.goal, Goal::AtLeast(_));
        if self.latest.is_some() && !needs_last_match {
            return from;
        }
        let mut position = from;
        let mut last_match = None;
        while let Some(found) = self.find(window.bytes(), position, settled) {
            // An empty match must not be found again.
            position = found.end().max(found.start() + 1);
            last_match = Some(found);
            if !needs_last_match {
                break;
            }
        }
        if let Some(found) = last_match {
            self.note(window, found);
        }
        position
    }

    fn find<'a>(&self, bytes: &'a [u8], from: usize, settled: usize) -> Option<Match<'a>> {
        if from > bytes.len() {
            return None;
        }
        self.regex
            .find_at(bytes, from)
            .filter(|found| found.start() < settled)
    }

    /// Keeps the match, unless the other stream has had a later one.
    fn note(&mut self, window: &Window, found: Match) {
        let burst = window.burst_reaching(found.end());
        if self
            .latest
            .as_ref()
            .is_some_and(|latest| latest.burst > burst)
        {
            return;
        }
        let groups = self.regex.captures_at(window.bytes(), found.start());
        let first_group = match groups.and_then(|groups| groups.get(1)) {
            Some(group) => group.as_bytes().to_vec(),
            None => Vec::new(),
        };
        self.latest = Some(Sighting { burst, first_group });
    }

    /// Says how the output fell short of the goal, if it did.
    pub fn shortfall(&self) -> Option<String> {
        let regex = &self.regex;
        match (self.goal, &self.latest) {
            (Goal::Present, Some(_)) | (Goal::Absent, None) => None,
            (Goal::Present, None) => Some(format!("the output does not match '{regex}'")),
            (Goal::Absent, Some(_)) => {
                Some(format!("the output matches '{regex}', which it must not"))
            }
            (Goal::AtLeast(least), None) => Some(format!(
                "'{regex}' never appeared, expected at least {least}"
            )),
            (Goal::AtLeast(least), Some(latest)) => match latest.number() {
                Some(value) if value >= least => None,
                Some(value) => Some(format!("'{regex}' is {value}, expected at least {least}")),
                None => Some(format!("'{regex}' did not capture a plain number")),
            },
        }
    }
}

impl Sighting {
    fn number(&self) -> Option<f64> {
        parse::number(&String::from_utf8_lossy(&self.first_group))
    }
}
