//! `run --find-limit` finds how large a request works right now, in a few requests.

use model::finding::Finding;
use model::limits::Limits;
use model::observation::Observation;
use model::policy::tried::Tried;
use model::policy::verdict;
use model::provider::size::Size;
use model::reason::Reason;
use model::record::Role;
use model::text::human;

use super::attempter::{Attempter, Request, SHORTEST_ATTEMPT};
use super::executor::Executor;

const MOST_REQUESTS: u32 = 7;

/// This says what becomes of a plan's deadline when it has to hold a search.
#[derive(Clone, Copy)]
pub enum Deadline {
    /// The user gave it for this run, so the requests share it.
    Fixed,
    /// It grows to hold them all.
    Flexible,
}

pub fn allow_for_search(limits: &mut Limits, deadline: Deadline) {
    let each = limits.attempt_timeout.unwrap_or(limits.timeout);
    match deadline {
        Deadline::Fixed => limits.attempt_timeout = Some(each.min(limits.timeout / MOST_REQUESTS)),
        Deadline::Flexible => {
            limits.attempt_timeout = Some(each);
            limits.timeout = (each + limits.kill_after) * MOST_REQUESTS;
        }
    }
}

/// The verdict is that of the full size.
pub async fn search<E: Executor>(attempter: &Attempter<'_, E>) -> Observation {
    let recipe = attempter.recipe;
    let mut search = SizeSearch::default();
    let mut tried = Vec::new();
    let mut next = Some(recipe.prompt_chars.unwrap_or(0));
    while let Some(chars) = next {
        let resized = recipe.resize.as_ref().map(|resize| resize(chars));
        let timeout = attempter
            .full_timeout()
            .min(attempter.time_left())
            .max(SHORTEST_ATTEMPT);
        // Only a recipe that could not be resolved has no other size.
        let target = resized.as_ref().unwrap_or(&recipe.targets[0]);
        let attempt = attempter
            .attempt_alone(&Request {
                role: Role::Main,
                target_index: 0,
                target,
                timeout,
            })
            .await;
        search.note(chars, &attempt.seen.finding);
        tried.push(attempt);
        if attempter.time_left() < timeout / 2 || attempter.run.surroundings.is_interrupted() {
            break;
        }
        next = search.next_size();
    }
    conclude(attempter, &search, tried)
}

fn conclude<E: Executor>(
    attempter: &Attempter<'_, E>,
    search: &SizeSearch,
    mut tried: Vec<Tried>,
) -> Observation {
    if search.works.is_some() && search.fails.is_some() {
        for attempt in &mut tried {
            attempter.blame_size(attempt);
        }
    }
    let process = verdict::combined_process(&tried, None);
    // The full size was tried first, and once more if that may have been chance.
    let at_full_size = if search.fails.is_some() { 1 } else { 2 };
    tried.truncate(at_full_size);
    let mut seen = verdict::combine(&attempter.recipe.subject(), tried, None);
    seen.process = process;
    search.explain(&mut seen);
    seen
}

#[derive(Default)]
struct SizeSearch {
    /// This is the largest size that worked.
    works: Option<u64>,
    /// This is the smallest size that failed.
    fails: Option<u64>,
    /// A failure that has nothing to do with size ends the search.
    obstacle: Option<Reason>,
    requests: u32,
    /// One server error may be chance, so the full size gets a second try before the search rests on it.
    is_in_doubt: bool,
}

impl SizeSearch {
    fn note(&mut self, chars: u64, finding: &Finding) {
        self.requests += 1;
        let is_conclusive = matches!(
            finding.reason,
            Reason::TooLarge | Reason::Truncated | Reason::Deadline
        );
        self.is_in_doubt = self.requests == 1 && !is_conclusive;
        if finding.reason.opens_gates() {
            self.works = Some(chars);
            self.fails = self.fails.filter(|fails| *fails > chars);
        } else if finding.size_explains() || finding.reason == Reason::Truncated {
            self.fails = Some(chars);
        } else {
            self.obstacle = Some(finding.reason);
        }
    }

    /// The size goes down by quarters until something works. Then the gap is halved until it is a tenth.
    fn next_size(&self) -> Option<u64> {
        if self.obstacle.is_some() || self.requests >= MOST_REQUESTS {
            return None;
        }
        let fails = self.fails?;
        if self.is_in_doubt {
            return Some(fails);
        }
        match self.works {
            None => (fails > Size::SMALLEST_CHARS).then(|| (fails / 4).max(Size::SMALLEST_CHARS)),
            Some(works) => (fails - works > fails / 10).then(|| works.midpoint(fails)),
        }
    }

    fn explain(&self, seen: &mut Observation) {
        if let Some(works) = self.works {
            seen.metrics.set("limit_chars", works);
        }
        if let Some(fails) = self.fails {
            seen.metrics.set("failing_chars", fails);
        }
        let found = match (self.works.map(human::count), self.fails.map(human::count)) {
            (Some(works), None) => format!("the full {works} chars work"),
            (Some(works), Some(fails)) => {
                seen.finding.advice = Some(format!("Keep requests under {works} chars for now."));
                format!("{works} chars work right now and {fails} do not")
            }
            (None, Some(fails)) => format!("nothing works, down to {fails} chars"),
            (None, None) => "no limit was found".to_owned(),
        };
        let unfinished = match self.obstacle {
            Some(reason) => format!(" (the search ended early: {reason})"),
            None => String::new(),
        };
        seen.finding.summary = format!("{found}{unfinished}; {}", seen.finding.summary);
    }
}
