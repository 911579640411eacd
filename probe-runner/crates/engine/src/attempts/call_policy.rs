//! A run retries and falls back as its policy says, inside one deadline.

use model::finding::Finding;
use model::observation::Observation;
use model::policy::retry::{Next, Situation};
use model::policy::tried::Tried;
use model::policy::verdict;
use model::reason::Reason;
use model::record::Role;

use super::attempter::{Attempter, Request, SHORTEST_ATTEMPT};
use super::control::Control;
use super::executor::Executor;

pub async fn follow<E: Executor>(
    attempter: &Attempter<'_, E>,
    policy: fn(&Situation) -> Next,
) -> Observation {
    let recipe = attempter.recipe;
    let mut control = Control::new(recipe.control());
    let mut tried = Vec::new();
    let mut target_index = 0;
    let mut first_on_target = 0;
    // The first attempt gets all its time, however long the run took to begin.
    let mut timeout = attempter.full_timeout();
    loop {
        let request = Request {
            role: Role::Main,
            target_index,
            target: &recipe.targets[target_index],
            timeout,
        };
        tried.push(control.accompany(attempter, &request).await);

        let situation = Situation {
            limits: &recipe.limits,
            tried: &tried[first_on_target..],
            time_left: attempter.time_left(),
            has_fallback: target_index + 1 < recipe.targets.len(),
        };
        match policy(&situation) {
            Next::Retry(wait) => attempter.run.wait_to_retry(wait).await,
            Next::Fallback => {
                target_index += 1;
                first_on_target = tried.len();
            }
            Next::Stop => break,
        }

        if attempter.run.surroundings.is_interrupted() {
            let interrupted = Finding::new(Reason::Interrupted, "interrupted between attempts");
            tried.push(Tried::unstarted(target_index, interrupted));
            break;
        }
        let time_left = attempter.time_left();
        if time_left < SHORTEST_ATTEMPT {
            break;
        }
        timeout = attempter.full_timeout().min(time_left);
    }
    verdict::combine(&recipe.subject(), tried, control.result.as_ref())
}
