//! `check` and `run --dry-run` say what a target depends on, without running it.

use model::finding::Failure;
use model::recipe::{Fact, Target};
use probes::work::Work;

pub struct Description {
    pub facts: Vec<Fact>,
    /// This is why it could not run now.
    pub obstacle: Option<Failure>,
}

impl Description {
    pub fn of(target: &Target<Work>) -> Self {
        let mut facts = match &target.provider {
            Some(provider) => provider.facts.clone(),
            None => Vec::new(),
        };
        let of_work = match &target.work {
            Ok(work) => work.facts(),
            Err(mistake) => Err(mistake.clone()),
        };
        let obstacle = match of_work {
            Ok(more) => {
                facts.extend(more);
                None
            }
            Err(obstacle) => Some(obstacle),
        };
        Self { facts, obstacle }
    }
}
