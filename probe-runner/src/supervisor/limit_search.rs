//! `run --find-limit`: how large a request works right now, in a few requests.

use model::finding::Finding;
use model::observation::Observation;
use model::policy::tried::Tried;
use model::policy::verdict;
use model::provider::size::Size;
use model::reason::Reason;
use model::text::human;

use super::run::{Attempts, SHORTEST_ATTEMPT};
use crate::plan::Plan;

const MOST_REQUESTS: u32 = 7;

impl Plan {
    /// With `keep_timeout` the requests share the plan's deadline; otherwise it grows to hold them all.
    pub fn search_for_limit(&mut self, keep_timeout: bool) {
        let limits = &mut self.recipe.limits;
        let each = limits.attempt_timeout.unwrap_or(limits.timeout);
        if keep_timeout {
            limits.attempt_timeout = Some(each.min(limits.timeout / MOST_REQUESTS));
        } else {
            (limits.attempt_timeout, limits.timeout) =
                (Some(each), (each + limits.kill_after) * MOST_REQUESTS);
        }
        self.method = crate::plan::Method::SizeSearch;
    }
}

impl Attempts<'_, '_> {
    /// The verdict is that of the full size.
    pub async fn find_limit(&self) -> Observation {
        let (plan, mut tried) = (self.plan, Vec::new());
        let (mut works, mut fails, mut next, mut obstacle) =
            (None, None, plan.recipe.prompt_chars.or(Some(0)), None);
        while let Some(chars) = next.filter(|_| tried.len() < MOST_REQUESTS as usize) {
            let timeout = plan
                .recipe
                .limits
                .attempt_timeout
                .unwrap_or(plan.recipe.limits.timeout)
                .min(self.time_left())
                .max(SHORTEST_ATTEMPT);
            let attempt = self
                .main_attempt(
                    0,
                    &plan
                        .recipe
                        .resize
                        .as_ref()
                        .map_or_else(|| plan.recipe.targets[0].clone(), |resize| resize(chars)),
                    timeout,
                )
                .await;
            let finding = &attempt.seen.finding;
            if finding.reason.opens_gates() {
                works = Some(chars);
                fails = fails.filter(|fails| *fails > chars);
            } else if finding.size_explains() || finding.reason == Reason::Truncated {
                fails = Some(chars);
            } else {
                obstacle = Some(finding.reason);
            }
            tried.push(attempt);
            let may_go_on = obstacle.is_none()
                && self.time_left() >= timeout / 2
                && self.supervisor.interrupts.last().is_none();
            // One server error may be chance, so the full size gets a second try before the search rests on it.
            let may_be_chance = matches!(tried[..], [Tried { ref seen, .. }] if !matches!(seen.finding.reason, Reason::TooLarge | Reason::Truncated | Reason::Deadline));
            next = fails.filter(|_| may_go_on).and_then(|fails| {
                if may_be_chance {
                    Some(fails)
                } else {
                    next_size(works, fails)
                }
            });
        }
        if works.is_some() && fails.is_some() {
            for attempt in &mut tried {
                self.blame_size(attempt);
            }
        }
        let process = verdict::combined_process(&tried, None);
        tried.truncate(if fails.is_none() { 2 } else { 1 });
        let mut seen = Observation {
            process,
            ..verdict::combine(&plan.recipe.subject(), tried, None)
        };
        for (name, chars) in [("limit_chars", works), ("failing_chars", fails)] {
            if let Some(chars) = chars {
                seen.metrics.set(name, chars);
            }
        }
        let found = match (works.map(human::count), fails.map(human::count)) {
            (Some(works), None) => format!("the full {works} chars work"),
            (Some(works), Some(fails)) => {
                format!("{works} chars work right now and {fails} do not")
            }
            (None, Some(fails)) => format!("nothing works, down to {fails} chars"),
            (None, None) => "no limit was found".to_owned(),
        };
        let unfinished = obstacle
            .map(|reason| format!(" (the search ended early: {reason})"))
            .unwrap_or_default();
        let advice = works.zip(fails).map(|(works, _)| {
            format!("Keep requests under {} chars for now.", human::count(works))
        });
        seen.finding = Finding {
            summary: format!("{found}{unfinished}; {}", seen.finding.summary),
            advice: advice.or(seen.finding.advice),
            ..seen.finding
        };
        seen
    }
}

/// Down by quarters until something works, then by halving the gap until it is a tenth.
fn next_size(works: Option<u64>, fails: u64) -> Option<u64> {
    match works {
        None => (fails > Size::SMALLEST_CHARS).then(|| (fails / 4).max(Size::SMALLEST_CHARS)),
        Some(works) => (fails - works > fails / 10).then(|| works.midpoint(fails)),
    }
}
